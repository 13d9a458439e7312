#include "base/numbers.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>

#include "base/digits.h"
#include "base/text.h"

namespace opscope {
namespace {

std::string_view take_digits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool take_minus(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

// The first `count` digits of `whole` and `fraction` written in a row, rounded by the digit after them.
std::optional<uint64_t> leading_digits(std::string_view whole, std::string_view fraction, int64_t count) {
  const auto digit = [&](size_t index) -> uint64_t {
    if (index < whole.size()) return whole[index] - '0';
    return index - whole.size() < fraction.size() ? fraction[index - whole.size()] - '0' : 0;
  };
  if (count < 0) return 0;
  uint64_t value = 0;
  for (int64_t index = 0; index < count; ++index) {
    if (index >= static_cast<int64_t>(kSafeDigits) && value > INT64_MAX / 10) return std::nullopt;
    value = value * 10 + digit(index);
  }
  return value + (digit(count) >= 5 ? 1 : 0);
}

// Timestamps are most of a trace's numbers, and nearly all are plain digits with a point.
std::optional<uint64_t> plain_decimal(std::string_view text, int scale) {
  uint64_t value = 0;
  size_t at = read_digits(text, value);
  if (at == 0 || scale < 0 || at + scale > kSafeDigits) return std::nullopt;
  if (at < text.size() && text[at++] != '.') return std::nullopt;
  for (; scale > 0; --scale) {
    value *= 10;
    if (at < text.size() && is_digit(text[at])) value += text[at++] - '0';
  }
  if (at == text.size()) return value;
  const std::string_view rest = text.substr(at);
  return std::ranges::all_of(rest, is_digit) ? std::optional(value + (rest.front() >= '5' ? 1 : 0)) : std::nullopt;
}

std::optional<uint64_t> any_decimal(std::string_view text, int scale) {
  const std::string_view whole = take_digits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_digits(text);
  }
  if (whole.empty() && fraction.empty()) return std::nullopt;
  int64_t exponent = 0;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool negative = take_minus(text);
    const std::optional<int64_t> size = parse_integer(take_digits(text));
    if (!size) return std::nullopt;
    exponent = std::min<int64_t>(*size, 1000) * (negative ? -1 : 1);
  }
  if (!text.empty()) return std::nullopt;
  return leading_digits(whole, fraction, static_cast<int64_t>(whole.size()) + exponent + scale);
}

}  // namespace

std::optional<int64_t> parse_integer(std::string_view text) {
  uint64_t plain = 0;
  if (!text.empty() && text.size() <= kSafeDigits && read_digits(text, plain) == text.size() && plain <= INT64_MAX) {
    return static_cast<int64_t>(plain);
  }
  int64_t value = 0;
  const std::from_chars_result result = std::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec != std::errc()) return std::nullopt;
  const std::string_view rest = text.substr(result.ptr - text.data());
  const bool whole = rest.empty() || (rest.starts_with(".0") && rest.find_first_not_of('0', 1) == rest.npos);
  return whole ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> parse_scaled(std::string_view text, int scale) {
  const bool negative = take_minus(text);
  std::optional<uint64_t> size = plain_decimal(text, scale);
  if (!size) size = any_decimal(text, scale);
  if (!size || *size > INT64_MAX) return std::nullopt;
  return negative ? -static_cast<int64_t>(*size) : static_cast<int64_t>(*size);
}

std::optional<double> parse_double(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const fast_float::from_chars_result result = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec != std::errc() || result.ptr != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace opscope
