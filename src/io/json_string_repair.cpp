#include "io/json_string_repair.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>

#include "base/json_writer.h"
#include "base/text.h"
#include "base/utf8.h"
#include "io/json_scan.h"

namespace opscope {
namespace {

constexpr size_t kLongestKey = 200;
constexpr size_t kUnicodeEscape = 6;

std::optional<char32_t> escaped_unit(std::string_view text) {
  if (text.size() < kUnicodeEscape || !text.starts_with("\\u")) return std::nullopt;
  uint32_t unit = 0;
  const char* end = text.data() + kUnicodeEscape;
  return std::from_chars(text.data() + 2, end, unit, 16).ptr == end ? std::optional<char32_t>(unit) : std::nullopt;
}

bool has_bad_escape(std::string_view content) {
  for (size_t at = content.find('\\'); at != content.npos; at = content.find('\\', at + 2)) {
    if (escape_length(content.substr(at)) == 0 && !escaped_unit(content.substr(at))) return true;
  }
  return false;
}

// The key of the member that follows the quote at `quote`, if one does.
std::optional<std::string_view> key_after(Lookahead& text, size_t quote) {
  const size_t comma = text.skip_space(quote + 1);
  std::string_view key;
  if (text[comma] != ',' || text.after_key(text.skip_space(comma + 1), &key) == 0) return std::nullopt;
  return key;
}

// Whether a member that lacks its opening quote follows. It spoils its record, and must not pass for more of this text.
bool broken_key_follows(Lookahead& text, size_t quote) {
  size_t at = text.skip_space(quote + 1);
  if (text[at] != ',') return false;
  const size_t start = at = text.skip_space(at + 1);
  while (text[at] == ' ' || text[at] == '_' || std::isalnum(text[at]) != 0) ++at;
  return at > start && text[at] == '"' && text[at + 1] == ':';
}

// Whether `bracket` follows the quote, and after it what may follow a closed object or array.
bool closes_with(Lookahead& text, size_t quote, char bracket) {
  size_t at = text.skip_space(quote + 1);
  if (text[at] == ',') at = text.skip_space(at + 1);
  if (text[at] != bracket) return false;
  do {
    at = text.skip_space(at + 1);
  } while (text[at] == '}' || text[at] == ']');
  if (text[at] != ',') return text[at] == Lookahead::kEnd || text[at] == '{';
  const int next = text[text.skip_space(at + 1)];
  return next == '"' || next == '{' || next == '[' || next == ']' || next == Lookahead::kEnd;
}

bool element_follows(Lookahead& text, size_t quote) {
  const size_t comma = text.skip_space(quote + 1);
  if (text[comma] != ',') return false;
  const int next = text[text.skip_space(comma + 1)];
  return next == '"' || next == '[' || next == '{' || next == '-' || is_digit(static_cast<char>(next));
}

bool is_event_key(std::string_view key) {
  static constexpr std::array<std::string_view, 11> kKeys = {"ph",   "cat", "pid", "tid", "ts",   "dur",
                                                             "args", "id",  "bp",  "s",   "cname"};
  return std::ranges::find(kKeys, key) != kKeys.end();
}

// Whether this quote opens the first key of another event. A string that ran on that far would swallow the event.
bool starts_next_event(Lookahead& text, size_t quote) {
  std::string_view before = text.text().substr(0, quote), key;
  for (const char expected : {'{', ',', '}'}) {
    before = trim_end(before);
    if (!before.ends_with(expected)) return false;
    before.remove_suffix(1);
  }
  return text.after_key(quote, &key) != 0 && (key == "name" || is_event_key(key));
}

size_t next_quote(Lookahead& text, size_t at) {
  while (text[at] != '"') {
    if (text[at++] == Lookahead::kEnd) return std::string_view::npos;
  }
  return at;
}

// Profilers write "pid" straight after the name, which makes it the surest sign of the name's end.
size_t quote_before_pid(Lookahead& text, size_t start) {
  for (size_t quote = next_quote(text, start); quote != std::string_view::npos; quote = next_quote(text, quote + 1)) {
    if (key_after(text, quote) == "pid") return quote;
    std::string_view key;
    if (text.after_key(quote, &key) != 0 && (key == "ph" || key == "ts" || key == "args")) break;
  }
  return std::string_view::npos;
}

}  // namespace

size_t Lookahead::skip_space(size_t at) {
  while (is_space(static_cast<char>((*this)[at]))) ++at;
  return at;
}

size_t Lookahead::after_key(size_t at, std::string_view* key) {
  if ((*this)[at] != '"') return 0;
  size_t end = at + 1;
  for (; (*this)[end] != '"'; ++end) {
    if ((*this)[end] < ' ' || end - at > kLongestKey) return 0;
  }
  const size_t colon = skip_space(end + 1);
  if ((*this)[colon] != ':') return 0;
  if (key != nullptr) *key = text_.substr(at + 1, end - at - 1);
  return colon + 1;
}

size_t find_closing_quote(Lookahead& text, size_t start, StringPlace place) {
  if (place == StringPlace::kEventName) {
    const size_t quote = quote_before_pid(text, start);
    if (quote != std::string_view::npos) return quote;
  }
  bool escaped = false, backslashes_are_bare = false;
  for (size_t at = start; text[at] != Lookahead::kEnd; ++at) {
    if (text[at] == '"') {
      if (starts_next_event(text, at)) break;
      const bool may_close = !escaped || backslashes_are_bare;
      if (place == StringPlace::kElement) {
        if (may_close && (element_follows(text, at) || closes_with(text, at, ']'))) return at;
      } else {
        // A whole key cannot follow inside a string, so a backslash before this quote ends a Windows path.
        const std::optional<std::string_view> key = key_after(text, at);
        if (key && (place == StringPlace::kMember || is_event_key(*key))) return at;
        if (may_close && (closes_with(text, at, '}') || broken_key_follows(text, at))) return at;
      }
    } else if (escaped && !contains("\\/bfnrtu", text.text().substr(at, 1))) {
      backslashes_are_bare = true;
    }
    escaped = !escaped && text[at] == '\\';
  }
  return std::string_view::npos;
}

size_t escape_length(std::string_view text) {
  if (text.size() < 2) return 0;
  if (text[1] != 'u') return contains("\"\\/bfnrt", text.substr(1, 1)) ? 2 : 0;
  const std::optional<char32_t> unit = escaped_unit(text);
  if (!unit || is_low_surrogate(*unit)) return 0;
  if (!is_high_surrogate(*unit)) return kUnicodeEscape;
  return is_low_surrogate(escaped_unit(text.substr(kUnicodeEscape)).value_or(0)) ? 2 * kUnicodeEscape : 0;
}

unsigned append_repaired_string(std::string& out, std::string_view content) {
  // One bad escape shows that the writer escaped nothing, so then \n is a backslash and an n too.
  const bool bare_backslashes = has_bad_escape(content);
  unsigned repairs = bare_backslashes ? unsigned{kBareBackslash} : 0;
  out += '"';
  while (!content.empty()) {
    const CodePoint next = first_code_point(content);
    size_t used = next.bytes;
    if (next.value == '\\' && !bare_backslashes) {
      used = escape_length(content);
      out += used > 0 ? content.substr(0, used) : "\\ufffd";
      if (used == 0) repairs |= kBadEncoding;
      if (used == 0) used = kUnicodeEscape;
    } else if (next.value == '\\' || next.value == '"' || next.value < ' ') {
      std::string quoted;
      append_json_string(quoted, content.substr(0, 1));
      out.append(quoted, 1, quoted.size() - 2);
      repairs |= next.value == '"' ? kBareQuote : next.value < ' ' ? kControlCharacter : kBareBackslash;
    } else {
      append_utf8(out, next.value);
      if (!next.valid) repairs |= kBadEncoding;
    }
    content.remove_prefix(used);
  }
  out += '"';
  return repairs;
}

}  // namespace opscope
