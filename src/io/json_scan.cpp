#include "io/json_scan.h"

#include "base/text.h"
#include "base/utf8.h"
#include "io/json_string_repair.h"

namespace opscope {
namespace {

bool is_json_number(std::string_view word) {
  const auto digits = [&] {
    size_t count = 0;
    while (count < word.size() && is_digit(word[count])) ++count;
    word.remove_prefix(count);
    return count;
  };
  const auto take = [&](char a, char b) {
    const bool found = word.starts_with(a) || word.starts_with(b);
    if (found) word.remove_prefix(1);
    return found;
  };
  take('-', '-');
  const bool leading_zero = word.starts_with('0');
  const size_t whole = digits();
  if (whole == 0 || (leading_zero && whole > 1)) return false;
  if (take('.', '.') && digits() == 0) return false;
  if (take('e', 'E')) {
    take('+', '-');
    if (digits() == 0) return false;
  }
  return word.empty();
}

// Recursive descent that copies what it accepts. When `lenient`, it mends instead of refusing.
class Scanner {
 public:
  Scanner(std::string_view text, bool lenient, std::string& out) : text_(text), lenient_(lenient), out_(out) {}

  JsonScan scan(bool text_is_whole) {
    const size_t mark = out_.size();
    const bool accepted = value(StringPlace::kMember, 0);
    if (accepted && (text_is_whole || !text_.passed_end())) return {ScanStatus::kComplete, at_, repairs_};
    out_.resize(mark);
    const bool ran_out = text_is_whole ? ran_out_ || at_ >= text_.text().size() : text_.passed_end();
    return {ran_out ? ScanStatus::kIncomplete : ScanStatus::kInvalid};
  }

 private:
  int peek() {
    at_ = text_.skip_space(at_);
    return text_[at_];
  }
  void copy(size_t end) {
    out_ += text_.text().substr(at_, end - at_);
    at_ = end;
  }
  bool mend(JsonRepair repair) {
    repairs_ |= repair;
    return lenient_;
  }

  bool value(StringPlace place, int depth) {
    switch (peek()) {
      case '{':
        return container('}', depth + 1);
      case '[':
        return container(']', depth + 1);
      case '"':
        return lenient_ ? mended_string(place) : valid_string();
      default:
        return bare_word(place);
    }
  }

  bool container(char closer, int depth) {
    if (depth > kDeepestJson) return false;
    copy(at_ + 1);
    for (bool first = true;; first = false) {
      size_t commas = 0;
      for (; peek() == ','; ++at_) ++commas;
      const bool closes = peek() == closer;
      if (commas != (first || closes ? 0 : 1) && !mend(kBadPunctuation)) return false;
      if (closes) break;
      if (!first) out_ += ',';
      if (!(closer == '}' ? member(depth) : value(StringPlace::kElement, depth))) return false;
    }
    copy(at_ + 1);
    return true;
  }

  bool member(int depth) {
    if (peek() != '"') return false;
    const size_t key_start = at_, mark = out_.size();
    if (!valid_string() || peek() != ':') {
      std::string_view key;
      const size_t after = lenient_ ? text_.after_key(key_start, &key) : 0;
      if (after == 0) return false;
      out_.resize(mark);
      repairs_ |= append_repaired_string(out_, key);
      at_ = after - 1;
    }
    const bool event_name = lenient_ && depth == 1 && std::string_view(out_).substr(mark) == "\"name\"";
    copy(at_ + 1);
    return value(event_name ? StringPlace::kEventName : StringPlace::kMember, depth);
  }

  bool valid_string() {
    constexpr size_t kLongestCharacter = 12;
    size_t end = at_ + 1;
    for (int c = text_[end]; c != '"'; c = text_[end]) {
      size_t length = c >= ' ' ? 1 : 0;
      if (c == '\\') length = escape_length(text_.text().substr(end));
      if (c >= 0x80) {
        const CodePoint next = first_code_point(text_.text().substr(end));
        length = next.valid ? next.bytes : 0;
      }
      if (length == 0) {
        ran_out_ |= text_[end + kLongestCharacter] == Lookahead::kEnd;  // The end may have cut this character.
        return false;
      }
      end += length;
    }
    copy(end + 1);
    return true;
  }

  bool mended_string(StringPlace place) {
    const size_t quote = find_closing_quote(text_, at_ + 1, place);
    ran_out_ = quote == std::string_view::npos;
    if (ran_out_) return false;
    repairs_ |= append_repaired_string(out_, text_.text().substr(at_ + 1, quote - at_ - 1));
    at_ = quote + 1;
    return true;
  }

  size_t word_end(size_t at) {
    for (int c = text_[at]; c > ' ' && c != ',' && c != '}' && c != ']' && c != '"' && c != '{'; c = text_[at]) ++at;
    return at;
  }

  bool bare_word(StringPlace place) {
    const size_t end = word_end(at_);
    const std::string_view word = text_.text().substr(at_, end - at_);
    if (!is_json_number(word) && word != "true" && word != "false" && word != "null") {
      const bool absent = text_[end] == ',' || text_[end] == '}';
      if ((word.empty() && (!absent || place == StringPlace::kElement)) || !mend(kMissingValue)) return false;
      out_ += "null";
      at_ = end;
      return true;
    }
    copy(end);
    // After a key, a comma and a digit cannot start the next member. In an array they start the next element.
    if (lenient_ && place != StringPlace::kElement && text_[end] == ',' &&
        is_digit(static_cast<char>(text_[end + 1]))) {
      const std::string_view decimals = text_.text().substr(end + 1, word_end(end + 1) - end - 1);
      if (!is_json_number(std::string(word).append(".").append(decimals))) return false;
      out_.append(".").append(decimals);
      at_ += 1 + decimals.size();
      repairs_ |= kDecimalComma;
    }
    return true;
  }

  Lookahead text_;
  bool lenient_;
  std::string& out_;
  size_t at_ = 0;
  unsigned repairs_ = 0;
  bool ran_out_ = false;
};

}  // namespace

JsonScan scan_json(std::string_view text, std::string& out) { return Scanner(text, false, out).scan(true); }

JsonScan repair_json(std::string_view text, bool text_is_whole, std::string& out) {
  const JsonScan strict = Scanner(text, false, out).scan(text_is_whole);
  if (strict.status == ScanStatus::kComplete) return strict;
  if (strict.status == ScanStatus::kIncomplete && !text_is_whole) return strict;
  return Scanner(text, true, out).scan(text_is_whole);
}

std::string salvage_members(std::string_view text, unsigned& repairs, size_t* used) {
  Lookahead ahead(text);
  std::string object = "{";
  if (used != nullptr) *used = text.size();
  for (size_t at = text.find_first_of("\"}"); at != text.npos; at = text.find_first_of("\"}", at)) {
    if (text[at] == '}' && ahead[ahead.skip_space(at + 1)] == '{') {
      if (used != nullptr) *used = at + 1;
      break;
    }
    std::string_view key;
    const size_t after = ahead.after_key(at, &key);
    at = after == 0 ? at + 1 : after;
    if (after == 0) continue;
    std::string value;
    JsonScan scan = scan_json(text.substr(at), value);
    // A string with a bare quote is valid up to that quote; only what follows shows that it goes on.
    const int next = ahead[ahead.skip_space(at + scan.size)];
    if (scan.status != ScanStatus::kComplete || (next != ',' && next != '}' && next != Lookahead::kEnd)) {
      value.clear();
      scan = Scanner(text.substr(at), true, value).scan(true);
    }
    if (scan.status == ScanStatus::kInvalid) repairs |= kBadPunctuation;
    if (scan.status == ScanStatus::kIncomplete) break;
    if (scan.status != ScanStatus::kComplete) continue;
    if (object.size() > 1) object += ',';
    repairs |= scan.repairs | append_repaired_string(object, key);
    object.append(":").append(value);
    at += scan.size;
  }
  return object + '}';
}

}  // namespace opscope
