#pragma once

#include "model/timeline.h"

namespace opscope::pytorch {

// ROCm's tracer sometimes reports a duration far past the kernel's successors. Where the next two pieces of work on a
// stream both end before one does, this ends it where the next starts. Returns how many it cut.
int64_t cut_overlong_work(Timeline& timeline);

}  // namespace opscope::pytorch
