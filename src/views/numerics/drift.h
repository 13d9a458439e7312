#pragma once

#include <deque>
#include <optional>

#include "views/numerics/comparison.h"

namespace opscope {

// Follows how far two healthy runs have come apart, and so how far the next tensor may differ.
class Drift {
 public:
  // `given` is the user's tolerance.
  Drift(const NumberFormat& coarsest, std::optional<double> given) : coarsest_(coarsest), given_(given) {}

  void begin_step();
  void add_passed(const TensorVerdict& one);
  // A gradient that is nothing but rounding noise. Adam and its like make a full update of that.
  void add_noisy_gradient() { has_noisy_gradient_ = true; }

  double tolerance_for(const TensorVerdict& one) const;
  // The largest relative difference among the last few tensors that passed.
  double recent() const;

 private:
  const NumberFormat& coarsest_;
  std::optional<double> given_;
  std::deque<double> recent_;
  double of_forward_ = 0;  // This and the next are of the current step.
  double of_step_ = 0;
  double of_earlier_steps_ = 0;
  bool has_noisy_gradient_ = false;
  bool has_noisy_weights_ = false;
};

}  // namespace opscope
