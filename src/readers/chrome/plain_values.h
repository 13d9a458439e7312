#pragma once

#include <string_view>
#include <utility>

#include "base/digits.h"
#include "base/nanos.h"

// Nearly all numbers in a trace are plain digits, and times may have a point or quotes. Each function here moves `at`
// past such a value, or leaves it. They read up to 48 bytes on, so that digits are taken eight at a time.

namespace opscope::chrome {

// -1 if there is none.
[[gnu::always_inline]] inline int64_t take_plain_integer(const char*& at) {
  uint64_t value = 0;
  const size_t digits = read_digits({at, 24}, value);
  if (digits == 0 || digits >= kSafeDigits || (*at == '0' && digits > 1)) return -1;
  at += digits;
  return static_cast<int64_t>(value);
}

// -1 if there is none.
[[gnu::always_inline]] inline Nanos take_plain_micros(const char*& at) {
  constexpr size_t kMostDigits = 16;
  const bool is_quoted = *at == '"';
  const char* next = at + (is_quoted ? 1 : 0);
  uint64_t value = 0, unused = 0;
  const size_t digits = read_digits({next, kMostDigits + 8}, value);
  if (digits == 0 || digits > kMostDigits || (*next == '0' && digits > 1)) return -1;
  next += digits;
  const char* const fraction = next + 1;
  const size_t places = *next == '.' ? read_digits({fraction, kMostDigits}, unused) : 0;
  if (places > 0) next = fraction + places;
  const auto digit = [&](size_t place) { return place < places ? fraction[place] - '0' : 0; };
  value = 1000 * value + 100 * digit(0) + 10 * digit(1) + digit(2) + (digit(3) >= 5 ? 1 : 0);
  if (value > INT64_MAX || (is_quoted && *next++ != '"')) return -1;
  at = next;
  return static_cast<Nanos>(value);
}

// A string of ASCII without escapes, with its quotes, or what may be a number. Empty if there is none before `end`.
inline std::string_view take_plain_token(const char*& at, const char* end) {
  const char* next = at;
  if (*at == '"') {
    for (++next; next < end && *next != '"'; ++next) {
      if (static_cast<signed char>(*next) < ' ' || *next == '\\') return {};
    }
    ++next;
  } else {
    while (next < end && (is_digit(*next) || *next == '.' || *next == '-' || *next == '+' || (*next | 32) == 'e'))
      ++next;
  }
  return next < end ? std::string_view(std::exchange(at, next), next) : std::string_view();
}

}  // namespace opscope::chrome
