#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace opscope {

// Index of a string in its pool. Every pool holds the empty string first.
enum class StringId : uint32_t { kEmpty = 0 };

constexpr size_t index_of(StringId id) { return static_cast<size_t>(id); }

// Keeps each distinct string once. Views stay valid as long as the pool does, across moves too.
class StringPool {
 public:
  StringPool();
  StringPool(StringPool&&) noexcept;
  StringPool& operator=(StringPool&&) noexcept;
  ~StringPool();

  StringId intern(std::string_view text);
  std::optional<StringId> find(std::string_view text) const;
  // A large pool misses the cache for each new text, unless it is told of that a little before.
  static uint32_t hash_of(std::string_view text);
  void expect(uint32_t hash) const;
  std::string_view operator[](StringId id) const { return views_[index_of(id)]; }
  size_t size() const { return views_.size(); }
  size_t bytes() const { return bytes_; }

 private:
  struct Storage;
  std::unique_ptr<Storage> storage_;
  std::vector<std::string_view> views_;
  size_t bytes_ = 0;
};

}  // namespace opscope
