#pragma once

#include "views/numerics/comparison.h"

namespace opscope {

// Gives each tensor its symptom, and says whether an earlier fault explains it. The rules are in
// docs/reference/numerics.md.
void assign_verdicts(Comparison& comparison, std::optional<double> tolerance);

}  // namespace opscope
