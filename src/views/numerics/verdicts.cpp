#include "views/numerics/verdicts.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "base/text.h"
#include "views/numerics/drift.h"

namespace opscope {
namespace {

class TensorClassifier {
 public:
  TensorClassifier(const Comparison& comparison, std::optional<double> tolerance)
      : comparison_(comparison), drift_(*comparison.coarsest_of_both, tolerance) {}

  void judge(TensorVerdict& one) {
    if (one.step != step_) begin_step(one.step);
    one.symptom = symptom_of(one);
    if (one.symptom != Health::kFine) trace_back(one);
    previous_ = one.tensor;
    if (!magnitude(one.reference) || looks_masked(*one.reference)) return;
    recent_.push_front(one.reference);
    if (recent_.size() > kRecentGradients) recent_.pop_back();
  }

 private:
  static constexpr size_t kRecentGradients = 8, kRecentActivations = 2;

  struct StepState {
    bool has_fault = false;
    bool has_non_finite = false;
    bool has_non_finite_forward = false;
    bool update_is_non_finite = false;
    bool has_mask = false;
  };

  void begin_step(int64_t step) {
    step_ = step;
    values_differ_ |= now_.has_fault;
    // An update that was skipped after all leaves the next forward pass finite.
    weights_are_non_finite_ = now_.update_is_non_finite || (weights_are_non_finite_ && now_.has_non_finite_forward);
    drift_.begin_step();
    now_ = {};
  }

  // What the tensor should hold, and the factor to apply. A cast has no partner, but most often follows its input.
  std::pair<const TensorStat*, double> expectation(const TensorVerdict& one) const {
    if (one.reference != nullptr) return {one.reference, one.factor()};
    const bool follows_input = one.tensor->is_cast && previous_ != nullptr &&
                               previous_->elements == one.tensor->elements && previous_->dtype != one.tensor->dtype;
    return {follows_input ? previous_ : nullptr, 1};
  }

  bool should_overflow(const TensorVerdict& one) const {
    const auto [expected, factor] = expectation(one);
    return magnitude(expected).value_or(0) * factor >= one.format->overflows_at && !looks_masked(*expected);
  }

  bool is_intended_mask(const TensorVerdict& one) {
    if (!looks_masked(*one.tensor)) return false;
    if (one.reference != nullptr) {
      const bool same = one.reference->infs == one.tensor->infs || !one.reference->is_non_finite;
      const bool is_mask = looks_masked(*one.reference) && same;
      now_.has_mask |= is_mask;
      return is_mask;
    }
    const std::string_view op = comparison_.test->strings[one.tensor->op];
    for (const std::string_view word : {"mask", "fill", "full", "where", "triu", "tril", "scalar_tensor"}) {
      now_.has_mask |= contains(op, word);
    }
    return now_.has_mask;
  }

  // The largest of the reference's last few tensors, among which this one's inputs are likely to be.
  double input_size(const TensorVerdict& one) const {
    const size_t count = one.tensor->stage == TensorStage::kBackward ? kRecentGradients : kRecentActivations;
    double size = 0;
    for (size_t index = 0; index < std::min(count, recent_.size()); ++index) {
      size = std::max(size, *magnitude(recent_[index]));
    }
    return size;
  }

  bool is_reduction(const TensorVerdict& one) const {
    return !recent_.empty() && one.tensor->elements < recent_.front()->elements;
  }

  bool underflows(const TensorVerdict& one) const {
    const auto [expected, factor] = expectation(one);
    const double size = magnitude(expected).value_or(0) * factor;
    // Where the largest values are safe, losing the smallest is harmless, as it is after a softmax.
    if (size == 0 || size >= one.format->smallest_normal * 16) return false;
    if (is_reduction(one) && size < input_size(one) * factor * 1e-5) return false;  // Terms that cancel.
    if (magnitude(one.tensor) == 0) return size < one.format->smallest_normal;
    if (!one.tensor->zeros || !expected->zeros || !expected->elements) return false;
    const int64_t lost = *one.tensor->zeros - *expected->zeros;
    return lost > 1 && lost > (*expected->elements - *expected->zeros) / 4;
  }

  // Where terms cancel, what is left is the rounding of the inputs, and any two runs disagree on it.
  bool is_rounding_noise(const TensorVerdict& one, const Difference& gap) const {
    const double noise = comparison_.coarsest_of_both->epsilon * input_size(one) * one.factor();
    const double ours = magnitude(one.tensor).value_or(0), theirs = magnitude(one.reference).value_or(0) * one.factor();
    if (!comparison_.coarsest_of_both->is_narrow()) return gap.absolute < (is_reduction(one) ? 256 : 16) * noise;
    if (ours > 64 * theirs && gap.absolute < 16 * noise) return true;
    return is_reduction(one) && gap.absolute < 2 * noise;
  }

  bool diverges(TensorVerdict& one) {
    if (one.reference == nullptr || !one.reference->range || !one.tensor->range) return false;
    const bool is_of_model = one.tensor->stage <= TensorStage::kBackward;
    if (one.reference->is_non_finite && !looks_masked(*one.reference)) return is_of_model;
    const Difference difference = difference_between(*one.tensor, *one.reference, one.factor());
    if (std::isnan(difference.relative)) return false;
    one.difference = difference;
    // An optimizer divides by the size of gradients, noise too. A wrong update shows in the next forward pass.
    if (!is_of_model) return false;
    one.drift = drift_.recent();
    one.tolerance = drift_.tolerance_for(one);
    const bool passes = difference.relative <= *one.tolerance;
    const bool is_scaled_loss =
        !passes && one.tensor->elements == 1 &&
        difference_between(*one.tensor, *one.reference, one.loss_scale).relative <= *one.tolerance;
    const bool is_noise = !passes && is_rounding_noise(one, difference);
    if (passes && !values_differ_) drift_.add_passed(one);
    if (is_noise && one.tensor->stage == TensorStage::kBackward) drift_.add_noisy_gradient();
    if (is_scaled_loss || is_noise) one.difference.reset();
    return !passes && !is_scaled_loss && !is_noise;
  }

  Health symptom_of(TensorVerdict& one) {
    const TensorStat& tensor = *one.tensor;
    if (tensor.is_non_finite) {
      if (is_intended_mask(one)) return Health::kFine;
      // Some fp8 types have no infinity, and give NaN instead.
      return tensor.has_inf || should_overflow(one) ? Health::kOverflow : Health::kNan;
    }
    const bool is_saturated = magnitude(&tensor).value_or(0) >= one.format->largest && one.format->epsilon > 0.1;
    if (is_saturated && should_overflow(one)) return Health::kOverflow;
    if (underflows(one)) return Health::kUnderflow;
    return diverges(one) ? Health::kDiverged : Health::kFine;
  }

  // Such as the bias that is added to a product that has overflowed.
  bool passes_on_overflow(const TensorVerdict& one) const {
    if (previous_ == nullptr || !previous_->is_non_finite || previous_->elements != one.tensor->elements) return false;
    return recent_.empty() || magnitude(one.reference) < 2 * *magnitude(recent_.front());
  }

  void trace_back(TensorVerdict& one) {
    const TensorStat& tensor = *one.tensor;
    const bool is_gradient = tensor.stage == TensorStage::kBackward;
    now_.has_fault = true;
    if (!tensor.is_non_finite) {
      one.is_inherited = one.symptom == Health::kDiverged && values_differ_;
      values_differ_ = true;
      return;
    }
    const bool overflows_anyway = should_overflow(one) && !passes_on_overflow(one) && !tensor.has_nan &&
                                  !(is_gradient && now_.has_non_finite_forward);
    one.is_inherited = weights_are_non_finite_ || (now_.has_non_finite && !overflows_anyway);
    one.is_scale_overflow =
        !one.is_inherited && is_gradient && one.loss_scale > 1 && one.symptom == Health::kOverflow &&
        (one.reference == nullptr || magnitude(one.reference).value_or(INFINITY) < one.format->overflows_at);
    now_.has_non_finite = true;
    now_.has_non_finite_forward |= tensor.stage == TensorStage::kForward;
    now_.update_is_non_finite |= tensor.stage == TensorStage::kUpdate;
  }

  const Comparison& comparison_;
  Drift drift_;
  int64_t step_ = 0;
  StepState now_;
  bool values_differ_ = false;  // An earlier fault has changed this run's course.
  bool weights_are_non_finite_ = false;
  const TensorStat* previous_ = nullptr;
  std::deque<const TensorStat*> recent_;  // Of the reference, newest first.
};

}  // namespace

void assign_verdicts(Comparison& comparison, std::optional<double> tolerance) {
  TensorClassifier judge(comparison, tolerance);
  for (TensorVerdict& one : comparison.tensors) judge.judge(one);
}

}  // namespace opscope
