#include "base/json_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/utf8.h"

namespace opscope {

void append_json_string(std::string& out, std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c < '\x7f' && c != '"' && c != '\\'; };
  const size_t plain = std::ranges::find_if_not(text, is_plain) - text.begin();
  out += '"';
  out += text.substr(0, plain);
  text.remove_prefix(plain);
  while (!text.empty()) {
    const CodePoint next = first_code_point(text);
    if (next.value == '"' || next.value == '\\') {
      out += '\\';
      out += text.front();
    } else if (next.value == '\n') {
      out += "\\n";
    } else if (next.value < 0x20 || (next.value >= 0x7F && next.value < 0xA0)) {
      out += fmt::format("\\u{:04x}", static_cast<uint32_t>(next.value));
    } else {
      append_utf8(out, next.value);
    }
    text.remove_prefix(next.bytes);
  }
  out += '"';
}

void JsonWriter::separate() {
  if (needs_comma_) out_ += ',';
  needs_comma_ = false;
}

JsonWriter& JsonWriter::open(char bracket) {
  separate();
  out_ += bracket;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  out_ += bracket;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  separate();
  append_json_string(out_, name);
  out_ += ':';
  return *this;
}

JsonWriter& JsonWriter::text(std::string_view value) {
  separate();
  append_json_string(out_, value);
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::integer(int64_t value) {
  std::array<char, 20> digits;
  return raw({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr});
}

JsonWriter& JsonWriter::number(double value) {
  if (std::isnan(value)) return text("nan");
  if (std::isinf(value)) return text(value > 0 ? "inf" : "-inf");
  return raw(fmt::format("{}", value));
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  separate();
  out_ += json;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::new_line() { return open('\n'); }

}  // namespace opscope
