#pragma once

#include <fast_float/fast_float.h>

#include <bit>
#include <cstdint>
#include <string_view>

#include "base/text.h"

namespace opscope {

inline constexpr size_t kSafeDigits = 19;  // Any number of this many digits fits in 64 unsigned bits.

// Appends the digits that `text` starts with to `value`, and returns how many. Over kSafeDigits, `value` is void. It is
// inline, and takes eight bytes at a time, because numbers are most of what readers read.
[[gnu::always_inline]] inline size_t read_digits(std::string_view text, uint64_t& value) {
  static constexpr uint64_t kZeros = 0x3030303030303030;
  static constexpr uint32_t kPowers[] = {1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000};
  size_t at = 0;
  for (; at + 8 <= text.size(); at += 8) {
    const uint64_t word = fast_float::read_u64(&text[at]);
    const uint64_t others = ((word + 0x4646464646464646) | (word - kZeros)) & 0x8080808080808080;
    if (others == 0) {
      value = value * 100'000'000 + fast_float::parse_eight_digits_unrolled(word);
      continue;
    }
    const int count = std::countr_zero(others) / 8;
    if (count > 0)
      value = value * kPowers[count] +
              fast_float::parse_eight_digits_unrolled(word << (64 - 8 * count) | kZeros >> 8 * count);
    return at + count;
  }
  for (; at < text.size() && is_digit(text[at]); ++at) value = value * 10 + (text[at] - '0');
  return at;
}

}  // namespace opscope
