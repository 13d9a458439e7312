#pragma once

#include <functional>

#include "io/byte_source.h"
#include "io/json.h"

namespace opscope::rocprof {

// Why a JsonStream cannot go on.
struct BrokenJson {
  bool is_cut_off = false;
};

// Walks the outer levels of JSON that is too large to hold. Everything throws BrokenJson.
class JsonStream {
 public:
  explicit JsonStream(ByteSource& source) : source_(source) {}

  // `take` must read or skip each value. Null counts as empty.
  void each_member(const std::function<void(const std::string& key)>& take);
  void each_element(const std::function<void()>& take);
  Json value();
  void skip_value();

  // Enters an array of objects. False for null.
  bool enter_array() { return enter('['); }
  // Sets `piece` to about `bytes` of its next objects, as an array of their own. False once it has been left, or where
  // the text stops: see is_cut_off().
  bool next_piece(size_t bytes, std::string& piece);
  bool is_cut_off() const { return is_cut_off_; }
  int64_t offset() const { return dropped_ + static_cast<int64_t>(used_); }

 private:
  std::string_view rest() const { return std::string_view(buffer_).substr(used_); }
  bool read_more(size_t bytes);
  char peek();
  bool enter(char bracket);
  bool has_more_before(char bracket);
  std::string_view whole_value();

  ByteSource& source_;
  std::string buffer_;
  size_t used_ = 0;
  int64_t dropped_ = 0;
  bool is_cut_off_ = false;
};

}  // namespace opscope::rocprof
