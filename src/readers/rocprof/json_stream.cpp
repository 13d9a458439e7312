#include "readers/rocprof/json_stream.h"

#include <algorithm>

#include <utility>
#include "base/text.h"

namespace opscope::rocprof {
namespace {

constexpr size_t kJsonBlockBytes = 64 << 10;
constexpr size_t kLongestValue = size_t{64} << 20;

// The position of the quote that ends the string whose content starts at `at`, or npos.
size_t closing_quote(std::string_view text, size_t at) {
  for (; (at = text.find('"', at)) != text.npos; ++at) {
    size_t backslashes = 0;
    while (text[at - backslashes - 1] == '\\') ++backslashes;
    if (backslashes % 2 == 0) break;
  }
  return at;
}

// The length of the value that `text` starts with, or 0 if it goes on beyond the text.
size_t value_length(std::string_view text) {
  if (text.front() != '{' && text.front() != '[' && text.front() != '"') {
    const size_t end = text.find_first_of(",]} \n\r\t", 1);
    return end == text.npos ? 0 : end;
  }
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' && (at = closing_quote(text, at + 1)) == text.npos) return 0;
    depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
    if (depth == 0) return at + 1;
  }
  return 0;
}

// The length of the whole elements that `text` starts with.
size_t elements_length(std::string_view text) {
  // Without arrays and escapes, "},{" outside a string can only stand between two records. That spares reading them.
  if (!contains(text, "]") && !contains(text, "[") && !contains(text, "\\")) {
    const size_t cut = text.rfind("},{");
    if (cut != text.npos && count_of('"', text.substr(0, cut)) % 2 == 0) return cut + 1;
  }
  size_t end = 0;
  for (size_t at = 0; (at = text.find_first_not_of(", \n\r\t", end)) != text.npos && text[at] != ']';) {
    const size_t length = value_length(text.substr(at));
    if (length == 0) break;
    end = at + length;
  }
  return end;
}

}  // namespace

bool JsonStream::read_more(size_t bytes) {
  if (rest().size() > kLongestValue) throw BrokenJson();
  dropped_ += static_cast<int64_t>(used_);
  const size_t kept = buffer_.erase(0, used_).size();
  used_ = 0;
  buffer_.resize(kept + bytes);
  buffer_.resize(kept + source_.fill(buffer_.data() + kept, bytes));
  return buffer_.size() > kept;
}

char JsonStream::peek() {
  while (true) {
    while (used_ < buffer_.size() && is_space(buffer_[used_])) ++used_;
    if (used_ < buffer_.size()) return buffer_[used_];
    if (!read_more(kJsonBlockBytes)) throw BrokenJson{true};
  }
}

bool JsonStream::enter(char bracket) {
  if (peek() != bracket) {
    if (whole_value() != "null") throw BrokenJson();
    return false;
  }
  ++used_;
  return true;
}

bool JsonStream::has_more_before(char bracket) {
  if (peek() == ',') ++used_;
  if (peek() != bracket) return true;
  ++used_;
  return false;
}

std::string_view JsonStream::whole_value() {
  peek();
  size_t length = 0;
  while ((length = value_length(rest())) == 0) {
    if (!read_more(std::max(kJsonBlockBytes, rest().size()))) throw BrokenJson{true};
  }
  used_ += length;
  return std::string_view(buffer_).substr(used_ - length, length);
}

Json JsonStream::value() { return Json::parse(whole_value()).value_or(Json()); }

// An array may be of any length.
void JsonStream::skip_value() {
  if (peek() != '[') return void(whole_value());
  each_element([&] { whole_value(); });
}

void JsonStream::each_member(const std::function<void(const std::string&)>& take) {
  if (!enter('{')) return;
  while (has_more_before('}')) {
    const std::string key = value().text;
    if (peek() != ':') throw BrokenJson();
    ++used_;
    take(key);
  }
}

void JsonStream::each_element(const std::function<void()>& take) {
  if (!enter('[')) return;
  while (has_more_before(']')) take();
}

bool JsonStream::next_piece(size_t bytes, std::string& piece) try {
  if (!has_more_before(']')) return false;
  // Read in place, so that only what follows the last whole element is copied.
  const size_t kept = rest().size();
  piece.resize(1 + std::max(kept, bytes));
  piece.front() = '[';
  rest().copy(piece.data() + 1, kept);
  piece.resize(1 + kept + source_.fill(piece.data() + 1 + kept, piece.size() - 1 - kept));
  const size_t length = elements_length(std::string_view(piece).substr(1));
  dropped_ += static_cast<int64_t>(std::exchange(used_, 0) + length);
  buffer_.assign(piece, 1 + length);
  piece.resize(1 + length);
  if (length == 0) piece += whole_value();
  piece += ']';
  return true;
} catch (const BrokenJson& broken) {
  // The pieces before this one are still on their way, and must arrive.
  if (!broken.is_cut_off) throw;
  is_cut_off_ = true;
  return false;
}

}  // namespace opscope::rocprof
