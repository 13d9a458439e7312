#include "views/numerics/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "analysis/matching/alignment.h"
#include "views/numerics/verdicts.h"

namespace opscope {
namespace {

// The power of two within a tenth of `value`, if there is one.
std::optional<double> near_power_of_two(double value) {
  const double power = std::exp2(std::round(std::log2(value)));
  return std::abs(value / power - 1) < 0.1 ? std::optional(power) : std::nullopt;
}

// The first gradients of a step are the scale times what the reference has, before rounding or drift set in.
std::optional<double> scale_of_step(std::span<const TensorVerdict> step) {
  constexpr size_t kSamples = 3;
  std::vector<double> ratios;
  const TensorStat* first = nullptr;
  for (const TensorVerdict& one : step) {
    if (one.tensor->stage != TensorStage::kBackward) continue;
    if (first == nullptr) first = one.tensor;
    const double ratio = magnitude(one.tensor).value_or(0) / magnitude(one.reference).value_or(0);
    if (std::isnormal(ratio)) ratios.push_back(ratio);
    if (ratios.size() == kSamples) break;
  }
  if (ratios.empty()) {
    // The gradient of the loss itself is the scale.
    const double seed = first != nullptr && first->elements == 1 ? magnitude(first).value_or(0) : 0;
    return seed >= 1 && near_power_of_two(seed) == seed ? std::optional(seed) : std::nullopt;
  }
  std::ranges::sort(ratios);
  const double median = ratios[(ratios.size() - 1) / 2];
  const bool agree = ratios.back() < ratios.front() * 1.01;
  if (agree && median > 2 && std::abs(median / near_power_of_two(median).value_or(1) - 1) > 0.01) {
    const double unit = std::pow(10, std::floor(std::log10(median)) - 2);  // A scale such as 1,000.
    return std::round(median / unit) * unit;
  }
  return median > 0.9 ? near_power_of_two(median) : std::nullopt;
}

void assign_steps_and_scales(Comparison& comparison, std::optional<double> given) {
  const std::span<TensorVerdict> all = comparison.tensors;
  double scale = given.value_or(1);
  int64_t number = 0;
  for (size_t from = 0, to = 0; from < all.size(); from = to, ++number) {
    const auto is_forward = [&](size_t index) { return all[index].tensor->stage == TensorStage::kForward; };
    while (to < all.size() && is_forward(to)) ++to;
    while (to < all.size() && !is_forward(to)) ++to;
    const std::span<TensorVerdict> step = all.subspan(from, to - from);
    if (const std::optional<double> estimate = scale_of_step(step)) {
      if (!comparison.estimated_scale) comparison.estimated_scale = estimate;
      // Dynamic scaling moves on from the first scale by halving and doubling.
      const double first = *comparison.estimated_scale;
      if (const std::optional<double> moved = near_power_of_two(*estimate / first))
        scale = given.value_or(first) * *moved;
    }
    for (TensorVerdict& one : step) {
      one.step = number;
      one.loss_scale = scale;
    }
  }
}

}  // namespace

Comparison compare_tensors(const Profile* reference, const Profile& test, const ComparisonOptions& options) {
  const std::vector<TensorStat>& tensors = test.tensor_stats.tensors;
  const std::vector<const TensorStat*> partners =
      reference != nullptr ? align_tensors(*reference, test) : std::vector<const TensorStat*>(tensors.size());
  Comparison comparison{.test = &test, .reference = reference, .coarsest = &number_format("fp32")};
  comparison.tensors.reserve(tensors.size());
  for (size_t index = 0; index < tensors.size(); ++index) {
    const NumberFormat& format = number_format(test.strings[tensors[index].dtype]);
    if (format.epsilon > comparison.coarsest->epsilon) comparison.coarsest = &format;
    comparison.tensors.push_back({&tensors[index], partners[index], &format});
  }
  comparison.coarsest_of_both = comparison.coarsest;
  for (size_t index = 0; reference != nullptr && index < reference->tensor_stats.tensors.size(); ++index) {
    const NumberFormat& format = number_format(reference->strings[reference->tensor_stats.tensors[index].dtype]);
    if (format.epsilon > comparison.coarsest_of_both->epsilon) comparison.coarsest_of_both = &format;
  }
  assign_steps_and_scales(comparison, options.loss_scale);
  assign_verdicts(comparison, options.tolerance);
  return comparison;
}

std::optional<double> magnitude(const TensorStat* tensor) {
  if (tensor == nullptr || tensor->is_non_finite || !tensor->range) return std::nullopt;
  return std::max(std::abs(tensor->range->max), std::abs(tensor->range->min));
}

bool looks_masked(const TensorStat& tensor) {
  constexpr double kHuge = 1e30;
  return tensor.range && !tensor.has_nan && tensor.range->min < -kHuge && tensor.range->max < kHuge;
}

std::string_view health_name(Health health) {
  static constexpr std::array<std::string_view, 5> kNames = {"fine", "overflow", "nan", "underflow", "diverged"};
  return kNames[static_cast<size_t>(health)];
}

}  // namespace opscope
