#pragma once

#include <string>
#include <string_view>

// The guesswork of mending JSON: where a string that nobody escaped ends, and what it says.

namespace opscope {

// Text that remembers whether anything looked past its end.
class Lookahead {
 public:
  static constexpr int kEnd = -1;

  explicit Lookahead(std::string_view text) : text_(text) {}

  int operator[](size_t at) {
    if (at < text_.size()) return static_cast<unsigned char>(text_[at]);
    passed_end_ = true;
    return kEnd;
  }
  size_t skip_space(size_t at);
  // If `"key":` stands at `at`, the position after the colon; otherwise 0.
  size_t after_key(size_t at, std::string_view* key = nullptr);
  std::string_view text() const { return text_; }
  bool passed_end() const { return passed_end_; }

 private:
  std::string_view text_;
  bool passed_end_ = false;
};

enum class StringPlace : unsigned char { kMember, kElement, kEventName };

// The position of the quote that closes the string whose content starts at `start`, or npos.
size_t find_closing_quote(Lookahead& text, size_t start, StringPlace place);

// The length of the valid escape at the start of `text`, or 0. A surrogate pair is one escape, and half of one is none.
size_t escape_length(std::string_view text);

// Appends `content` as a valid JSON string and returns the repairs that this took.
unsigned append_repaired_string(std::string& out, std::string_view content);

}  // namespace opscope
