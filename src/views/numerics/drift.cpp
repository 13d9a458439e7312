#include "views/numerics/drift.h"

#include <algorithm>
#include <cmath>

namespace opscope {

void Drift::begin_step() {
  of_earlier_steps_ = std::max(of_earlier_steps_, of_step_);
  of_step_ = of_forward_ = 0;
  has_noisy_weights_ = has_noisy_gradient_;
  recent_.clear();
}

void Drift::add_passed(const TensorVerdict& one) {
  constexpr size_t kRecentTensors = 32;
  const double relative = one.difference->relative;
  of_step_ = std::max(of_step_, relative);
  if (one.tensor->stage == TensorStage::kForward) of_forward_ = std::max(of_forward_, relative);
  recent_.push_front(relative);
  if (recent_.size() > kRecentTensors) recent_.pop_back();
}

double Drift::recent() const { return recent_.empty() ? 0 : std::ranges::max(recent_); }

double Drift::tolerance_for(const TensorVerdict& one) const {
  constexpr double kGrowth = 4, kAfterNoisyUpdate = 0.1;
  // Training amplifies rounding, so each step may differ a few times more than those before.
  const double of_training = kGrowth * of_earlier_steps_;
  if (given_) return std::max(*given_, of_training);
  const bool is_projected = one.difference->is_projected;
  // The range of a narrow type has a wide tolerance, which already allows for the drift within a step.
  if (!is_projected && coarsest_.is_narrow()) return std::max(coarsest_.range_tolerance, of_training);
  // Only so much drift counts, or a fault that grows from layer to layer would carry the tolerance with it.
  double tolerance = coarsest_.tolerance + kGrowth * std::min(recent(), coarsest_.tolerance);
  // An error of e in the forward pass flips about that share of ReLUs and maxima, and each flip changes a whole
  // gradient.
  if (one.tensor->stage == TensorStage::kBackward) tolerance += kGrowth * std::sqrt(of_forward_);
  return std::max({tolerance, of_training, has_noisy_weights_ ? kAfterNoisyUpdate : 0});
}

}  // namespace opscope
