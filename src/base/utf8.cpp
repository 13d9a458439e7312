#include "base/utf8.h"

#include <fmt/core.h>

#include <cstdint>

namespace opscope {

CodePoint first_code_point(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  if (lead < 0x80) return {lead, 1, true};
  const size_t bytes = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < bytes) return {};
  char32_t value = lead & (0x7F >> bytes);
  for (size_t index = 1; index < bytes; ++index) {
    const auto next = static_cast<uint8_t>(text[index]);
    if ((next & 0xC0) != 0x80) return {};
    value = (value << 6) | (next & 0x3F);
  }
  const bool overlong = value < (bytes == 4 ? 0x10000U : bytes == 3 ? 0x800U : 0x80U);
  if (overlong || value > 0x10FFFF || is_high_surrogate(value) || is_low_surrogate(value)) return {};
  return {value, bytes, true};
}

void append_utf8(std::string& out, char32_t code_point) {
  if (is_high_surrogate(code_point) || is_low_surrogate(code_point)) code_point = kReplacementCharacter;
  if (code_point < 0x80) {
    out += static_cast<char>(code_point);
    return;
  }
  const int trailing = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xFF80 >> trailing) | (code_point >> (6 * trailing)));
  for (int shift = 6 * (trailing - 1); shift >= 0; shift -= 6) {
    out += static_cast<char>(0x80 | ((code_point >> shift) & 0x3F));
  }
}

std::string valid_utf8(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const CodePoint next = first_code_point(text);
    append_utf8(result, next.value);
    text.remove_prefix(next.bytes);
  }
  return result;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const CodePoint next = first_code_point(text);
    const uint32_t c = next.value;
    const bool reorders_text = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    if (c == '\n') {
      result += "\\n";
    } else if (c == '\t') {
      result += "\\t";
    } else if (c < 0x20 || (c >= 0x7F && c < 0xA0)) {
      result += fmt::format("\\x{:02x}", c);
    } else if (reorders_text) {
      result += fmt::format("\\u{:04x}", c);
    } else {
      append_utf8(result, c);
    }
    text.remove_prefix(next.bytes);
  }
  return result;
}

Utf8Locale::Utf8Locale() {
  static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  previous_ = uselocale(utf8);
}

}  // namespace opscope
