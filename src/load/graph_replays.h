#pragma once

#include "load/graph_capture.h"

namespace opscope {

// Gives the kernels of the profile's graph replays the operator, shapes, module and stack of their launches in the
// capture, and adds a warning that says how much was matched. What does not match is left as it is.
void explain_replays(const std::vector<CapturedPass>& passes, Profile& profile);

}  // namespace opscope
