#include "views/numerics/divergence.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "base/units.h"
#include "catalog/name_traits.h"

namespace opscope {
namespace {

std::string size_of_divergence(const TensorVerdict& one) {
  const Difference& difference = *one.difference;
  return fmt::format("{} {}{}, where {} would pass; before it, the runs {}.",
                     difference.is_projected ? "The relative error is about" : "Range or mean differ by",
                     human_percent(100 * difference.relative),
                     difference.cosine ? fmt::format(" (cosine {:.4f})", *difference.cosine) : "",
                     human_percent(100 * one.tolerance.value_or(0)),
                     one.drift > 0 ? fmt::format("differ by at most {:.2g}%", 100 * one.drift) : "agree");
}

std::string operator_names(const Profile& profile, const TensorStat* from, const TensorStat* to) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> names;
  for (; to != from && names.size() < kMostNamed; --to) {
    const TensorStat& tensor = *(to - 1);
    if (tensor.is_cast || tensor.stage > TensorStage::kBackward) continue;
    names.insert(names.begin(), fmt::format("{} (line {})", profile.strings[tensor.op], tensor.line));
  }
  return join(names, ", ");
}

// What one run does between the last pair and this one, and the other does not.
std::string extra_operators(const Comparison& comparison, const TensorVerdict& one) {
  const TensorVerdict* after_pair = &one;
  while (after_pair != comparison.tensors.data() && (after_pair - 1)->reference == nullptr) --after_pair;
  const TensorStat* reference_from = after_pair == comparison.tensors.data()
                                         ? comparison.reference->tensor_stats.tensors.data()
                                         : (after_pair - 1)->reference + 1;
  const std::string ours = operator_names(*comparison.test, after_pair->tensor, one.tensor),
                    theirs = operator_names(*comparison.reference, reference_from, one.reference);
  return (ours.empty() ? "" : fmt::format(" Just before it, only the test runs {}.", ours)) +
         (theirs.empty() ? "" : fmt::format(" Just before it, only the reference runs {}.", theirs));
}

// The first output of the last step's optimizer that differs by far more than that step's gradients did.
const TensorVerdict* wrong_update(const Comparison& comparison, const TensorVerdict& cause) {
  constexpr double kLeast = 0.01;
  double of_gradients = 0;
  for (const TensorVerdict& one : std::span(comparison.tensors.data(), &cause)) {
    if (one.step + 1 != cause.step || one.reference == nullptr) continue;
    // Noise has no difference, and may become an update of any size.
    const double relative = one.difference ? one.difference->relative : 1;
    if (one.tensor->stage == TensorStage::kBackward) of_gradients = std::max(of_gradients, relative);
    if (one.tensor->stage == TensorStage::kUpdate && one.difference && relative > kLeast + 10 * of_gradients)
      return &one;
  }
  return nullptr;
}

std::string cause_of_divergence(const Comparison& comparison, const TensorVerdict& one) {
  const StringPool& strings = comparison.test->strings;
  const Difference& difference = *one.difference;
  if (has_trait(strings[one.tensor->op], NameTrait::kDrawsRandomNumbers))
    return "This operator draws random numbers: give both runs the same seed, or turn dropout off.";
  if (const TensorVerdict* update = wrong_update(comparison, one)) {
    return fmt::format(
        "The gradients of the step before agree and its update does not, from {} on line {}: compare the optimizers, "
        "their learning rates and any clipping.",
        strings[update->tensor->op], update->tensor->line);
  }
  if (difference.is_reordered)
    return "It has the reference's range, mean and norm, as if its values were in another order: look for a transpose, "
           "a reshape or a different layout.";
  if (difference.ratio) {
    return fmt::format(
        "It is {:.4g} times the reference throughout: look for a factor in this operator or its weights.",
        *difference.ratio);
  }
  constexpr std::string_view kWhereToLook =
      "compare this operator's weights and their layout, its arguments, such as a scale or a mask, and any input that "
      "comes straight from the data";
  const NumberFormat& coarsest = *comparison.coarsest_of_both;
  if (!coarsest.is_narrow())
    return fmt::format("Neither run uses a narrow type, so this is no rounding: {}.", kWhereToLook);
  return fmt::format(
      "Rounding to {} does that only where terms cancel, sums are long or values are exponentiated. Record the test in "
      "fp32 too. If the difference goes, keep this operator in fp32; if it stays, {}.",
      coarsest.name, kWhereToLook);
}

}  // namespace

std::string explain_divergence(const Comparison& comparison, const TensorVerdict& one) {
  return fmt::format("{}{} {}", size_of_divergence(one), extra_operators(comparison, one),
                     cause_of_divergence(comparison, one));
}

}  // namespace opscope
