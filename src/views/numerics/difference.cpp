#include "views/numerics/difference.h"

#include <algorithm>
#include <cmath>

#include "views/numerics/comparison.h"

namespace opscope {
namespace {

Difference difference_in_range(const TensorStat& test, const TensorStat& reference, double factor) {
  const ValueRange &ours = *test.range, &theirs = *reference.range;
  double gap = std::abs(ours.max - theirs.max * factor);
  double size = std::max(std::abs(ours.max), std::abs(theirs.max) * factor);
  if (!looks_masked(reference)) {
    gap = std::max(gap, std::abs(ours.min - theirs.min * factor));
    size = std::max({size, std::abs(ours.min), std::abs(theirs.min) * factor});
    // A sum of finite values may still overflow.
    if (std::isfinite(ours.mean + theirs.mean)) gap = std::max(gap, std::abs(ours.mean - theirs.mean * factor));
  }
  return {gap, size > 0 ? gap / size : 0};
}

// Three figures that share a ratio by chance are rare, if the ratio is held to a small part of the difference.
std::optional<double> ratio_of_ranges(const TensorStat& test, const TensorStat& reference, double factor,
                                      double relative) {
  const double ratio = magnitude(&test).value_or(0) / magnitude(&reference).value_or(0) / factor;
  if (!std::isnormal(ratio) || reference.range->min == 0 || reference.range->min == reference.range->max)
    return std::nullopt;
  return difference_in_range(test, reference, factor * ratio).relative < relative / 50 ? std::optional(ratio)
                                                                                       : std::nullopt;
}

// The distance between the two tensors once each is scaled to a norm of 1. Only this is estimated: norms are exact.
double distance_of_directions(const TensorStat& test, const TensorStat& reference) {
  double squares = 0;
  for (size_t index = 0; index < test.projections.size(); ++index)
    squares += std::pow(test.projections[index] / *test.norm - reference.projections[index] / *reference.norm, 2);
  return std::min(2.0, std::sqrt(squares / static_cast<double>(test.projections.size())));
}

}  // namespace

Difference difference_between(const TensorStat& test, const TensorStat& reference, double factor) {
  Difference in_range = difference_in_range(test, reference, factor);
  if (test.projections.empty() || test.projections.size() != reference.projections.size() || !test.norm ||
      !(reference.norm > 0)) {
    in_range.ratio = ratio_of_ranges(test, reference, factor, in_range.relative);
    return in_range;
  }
  const double expected = *reference.norm * factor, ratio = *test.norm / expected;
  const double turn = ratio > 0 ? distance_of_directions(test, reference) : 0;
  const double relative = std::sqrt((ratio - 1) * (ratio - 1) + ratio * turn * turn);
  return {
      .absolute = relative * expected / std::sqrt(std::max<double>(test.elements.value_or(1), 1)),
      .relative = relative,
      .is_projected = true,
      .cosine = ratio > 0 ? std::optional(1 - turn * turn / 2) : std::nullopt,
      .ratio = test.elements > 1 && ratio > 0 && turn < std::abs(ratio - 1) / 5 ? std::optional(ratio) : std::nullopt,
      .is_reordered = std::max(in_range.relative, std::abs(ratio - 1)) < relative / 1000};
}

}  // namespace opscope
