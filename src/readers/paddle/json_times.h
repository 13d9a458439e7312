#pragma once

#include <cstdint>
#include <vector>

#include "base/nanos.h"

// Paddle's JSON gives a start twice, and neither is exact: `ts` is cut to whole microseconds, and `start_time`, which
// counts from the first event, has passed through a 32-bit float, as has `dur`. Each leaves a window that holds the
// true start. Spans are put at the earliest place in both at which they still nest as the order of the file says.

namespace opscope::paddle {

inline constexpr uint32_t kNoParent = UINT32_MAX;

struct RoughSpan {
  Nanos start = 0;  // `ts` at first.
  Nanos duration = 0;
  Nanos since_origin = kUnknown;  // `start_time`
  // For a runtime call, the host event before it in the file, or kNoParent. Others' are worked out.
  uint32_t parent = kNoParent;
  uint16_t leeway = 0;  // How much later the true start may be.
  bool is_runtime_call = false;
};

// The earliest instant that `start_time` can count from, given `origin` so far and one more span.
Nanos refine_origin(Nanos origin, const RoughSpan& span);

// Both take the spans of one track in file order, and settle their starts and durations.
void settle_thread(std::vector<RoughSpan>& spans, Nanos origin);
void settle_stream(std::vector<RoughSpan>& spans, Nanos origin);

}  // namespace opscope::paddle
