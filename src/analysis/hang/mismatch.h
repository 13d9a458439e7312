#pragma once

#include "analysis/hang/verdict.h"

namespace opscope {

// The minority at the first collective on which ranks disagree; all of them on a tie. Empty where they always agree.
std::vector<Culprit> find_mismatch(const JobCalls& job);

}  // namespace opscope
