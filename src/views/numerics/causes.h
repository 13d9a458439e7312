#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "report/report.h"
#include "views/numerics/comparison.h"

namespace opscope {

// The fault to fix first: the earliest, except that overflow from the loss scale yields to any other
// NaN or Inf. Null if there is no fault.
const TensorVerdict* first_cause(const Comparison& comparison);

// The findings of one log, headed by `numerics.first-divergence`.
struct Causes {
  std::tuple<bool, int64_t, int64_t> order;  // Of several logs, the least has the run's first cause.
  std::vector<Finding> findings;
};
std::optional<Causes> causes_of(const Comparison& comparison);

// The largest power of two by which gradients of this size can be multiplied within the format's range.
double fitting_loss_scale(double largest_gradient, const NumberFormat& format);

}  // namespace opscope
