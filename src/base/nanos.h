#pragma once

#include <cstdint>
#include <limits>

namespace opscope {

// An instant or a duration, in nanoseconds.
using Nanos = int64_t;

// Readers refuse times outside these limits, so that an end or a difference cannot overflow.
inline constexpr Nanos kLatestTime = std::numeric_limits<Nanos>::max() / 2;
inline constexpr Nanos kLongestDuration = Nanos{30} * 24 * 3600 * 1'000'000'000;

// How a column of plain integers says "unknown".
inline constexpr int64_t kUnknown = std::numeric_limits<int64_t>::min();

// Division that rounds half away from zero; `count` is positive.
constexpr int64_t rounded_mean(int64_t total, int64_t count) {
  return (total >= 0 ? total + count / 2 : total - count / 2) / count;
}

}  // namespace opscope
