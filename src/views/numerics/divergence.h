#pragma once

#include <string>

#include "views/numerics/comparison.h"

namespace opscope {

// For a finite tensor that differs from its reference: how large the difference is, what it looks like, and what to do.
std::string explain_divergence(const Comparison& comparison, const TensorVerdict& one);

}  // namespace opscope
