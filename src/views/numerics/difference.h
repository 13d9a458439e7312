#pragma once

#include <optional>

#include "model/tensor_stats.h"

namespace opscope {

// How far a tensor is from its reference.
struct Difference {
  // With projections, estimates of the root mean square of the error, and of its norm over the reference's. Without,
  // the largest gap in maximum, minimum or mean, and that over the larger tensor's largest value.
  double absolute = 0;
  double relative = 0;
  bool is_projected = false;
  std::optional<double> cosine;
  std::optional<double> ratio;  // Set where the tensor is little else than the reference times this.
  bool is_reordered = false;    // It has the reference's range, mean and norm, and yet differs.
};

// Both must have a range. The reference's values are multiplied by `factor`.
Difference difference_between(const TensorStat& test, const TensorStat& reference, double factor);

}  // namespace opscope
