#pragma once

#include <vector>

#include "analysis/time/steps.h"

namespace opscope {

// The host's time in each backward pass that begins within `window`.
std::vector<Interval> backward_passes(const Timeline& timeline, Interval window);

// The host's time in `steps` that is neither the model's forward or backward pass, nor the optimizer, nor data loading:
// logging, metrics, checkpoints. A forward pass reaches from its first module, or operator with a backward, to its
// last. A step in which no such pass shows has no such time.
IntervalSet time_beside_model(const Timeline& timeline, const std::vector<TimedStep>& steps);

}  // namespace opscope
