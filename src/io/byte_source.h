#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

// A stream of bytes.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  // Returns 0 only at the end.
  virtual size_t read(char* buffer, size_t size) = 0;
  // Once the stream has ended: why it ended early or cannot be trusted. Empty if it is sound.
  virtual std::string_view damage() const { return {}; }
  // Passes over `size` bytes, and returns what reads them later, on any thread. It does neither unless the stream is a
  // file's own bytes and goes on after those.
  using DeferredRead = std::function<void(char* buffer)>;
  virtual DeferredRead defer(size_t /*size*/) { return {}; }
  // Until it is called with null, the work of checking what is read may be left in `checks`, for any thread. They must
  // run before those bytes change or move, and before damage() is asked.
  using Checks = std::vector<std::function<void()>>;
  virtual void defer_checks(Checks* /*checks*/) {}

  // Returns less than `size` only at the end.
  size_t fill(char* buffer, size_t size);
  std::string take(size_t size);
};

// Lets the first bytes of a stream be looked at before they are read.
class PeekedSource : public ByteSource {
 public:
  PeekedSource(std::unique_ptr<ByteSource> inner, size_t size) : inner_(std::move(inner)), head_(inner_->take(size)) {}

  std::string_view head() const { return head_; }
  void skip(size_t size) { used_ += size; }
  size_t read(char* buffer, size_t size) override;
  std::string_view damage() const override { return inner_->damage(); }
  DeferredRead defer(size_t size) override { return used_ == head_.size() ? inner_->defer(size) : DeferredRead(); }
  void defer_checks(Checks* checks) override { inner_->defer_checks(checks); }

 private:
  std::unique_ptr<ByteSource> inner_;
  std::string head_;
  size_t used_ = 0;
};

}  // namespace opscope
