#pragma once

#include <vector>

#include "views/compare/side.h"

namespace opscope {

// One step of the profile, coarsely: the operators that the host called, and those that the device ran.
std::vector<StepBlock> step_blocks(const SideSource& source, const TimedStep& step);

}  // namespace opscope
