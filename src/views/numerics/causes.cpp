#include "views/numerics/causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "views/numerics/divergence.h"

namespace opscope {
namespace {

template <typename Test>
const TensorVerdict* first_where(const Comparison& comparison, Test test) {
  const auto found = std::ranges::find_if(comparison.tensors, test);
  return found == comparison.tensors.end() ? nullptr : &*found;
}

const TensorVerdict* first_non_finite(const Comparison& comparison) {
  return first_where(comparison, [](const TensorVerdict& one) {
    return one.is_cause() && !one.is_scale_overflow && one.tensor->is_non_finite;
  });
}

// "35 Inf among 576 values", "-2.5 to 3"
std::string contents(const TensorStat& tensor) {
  if (!tensor.is_non_finite) {
    if (!tensor.range) return "finite values";
    if (magnitude(&tensor) == 0) return "only zeros";
    if (tensor.elements == 1) return human_number(tensor.range->max);
    return fmt::format("values from {} to {}", human_number(tensor.range->min), human_number(tensor.range->max));
  }
  std::vector<std::string> parts;
  if (tensor.has_inf) parts.push_back(tensor.infs ? grouped_digits(*tensor.infs) + " Inf" : "Inf");
  if (tensor.has_nan) parts.push_back(tensor.nans ? grouped_digits(*tensor.nans) + " NaN" : "NaN");
  const std::string found = parts.empty() ? "NaN or Inf" : join(parts, " and ");
  return tensor.elements ? fmt::format("{} among {}", found, counted(*tensor.elements, "value")) : found;
}

std::optional<double> safer_scale(const Comparison& comparison, const TensorVerdict& cause) {
  if (!cause.is_scale_overflow) return std::nullopt;
  double largest = 0;
  for (const TensorVerdict& one : comparison.tensors) {
    if (one.tensor->stage != TensorStage::kBackward || one.format != cause.format) continue;
    largest = std::max(largest, magnitude(one.reference).value_or(0));
  }
  return std::min(cause.loss_scale / 2, largest > 0 ? fitting_loss_scale(largest, *cause.format) : INFINITY);
}

std::string what_happened(const TensorVerdict& one) {
  if (one.is_scale_overflow) return fmt::format("overflows {} under the loss scale", one.format->name);
  if (one.symptom == Health::kDiverged) return "departs from the reference";
  if (one.symptom == Health::kUnderflow) return fmt::format("underflows in {}", one.format->name);
  if (one.symptom == Health::kNan) return one.tensor->has_nan ? "produces NaN" : "produces NaN or Inf";
  const bool is_in_both = one.reference != nullptr && one.reference->is_non_finite;
  return one.format->has_short_range() && !is_in_both ? fmt::format("overflows {}", one.format->name) : "produces Inf";
}

std::string observation(const Comparison& comparison, const TensorVerdict& one) {
  std::string text =
      fmt::format("Line {} of {} holds {}", one.tensor->line, comparison.test->file, contents(*one.tensor));
  if (one.symptom == Health::kUnderflow && one.tensor->zeros && magnitude(one.tensor) != 0) {
    text += fmt::format(", {} of them zero", grouped_digits(*one.tensor->zeros));
  }
  if (one.reference == nullptr) {
    return text + (comparison.reference != nullptr ? "; the reference has no such tensor." : ".");
  }
  text += fmt::format("; the reference holds {} at its line {}", contents(*one.reference), one.reference->line);
  return one.factor() == 1 ? text + "."
                           : fmt::format("{}, before a loss scale of {}.", text, human_number(one.factor()));
}

std::string remedy(const Comparison& comparison, const TensorVerdict& one) {
  const std::string_view type = one.format->name;
  if (one.symptom == Health::kDiverged && one.difference) return explain_divergence(comparison, one);
  if (one.reference != nullptr && one.reference->is_non_finite) {
    return one.tensor->is_non_finite
               ? "The reference is not finite either, so precision is not the cause: check this operator's inputs."
               : "Only the reference is not finite, so the fault lies in that run.";
  }
  if (const std::optional<double> scale = safer_scale(comparison, one)) {
    return fmt::format(
        "The forward pass is finite. Under dynamic loss scaling this is routine: the step is skipped and the scale "
        "lowered. If the scale is fixed or most steps are skipped, lower the loss scale to about {}.",
        human_number(*scale));
  }
  const std::string keep =
      one.tensor->is_cast ? "Keep this tensor and the operator that reads it in fp32" : "Keep this operator in fp32";
  if (one.symptom == Health::kOverflow && one.format->has_short_range()) {
    const bool is_forward = one.tensor->stage == TensorStage::kForward;
    return fmt::format("{} ends at {}. {}, or use bf16{}.", type, human_number(one.format->largest), keep,
                       is_forward ? "; this is the forward pass, so no loss scale helps" : "");
  }
  if (one.symptom == Health::kUnderflow) {
    const bool is_gradient = one.tensor->stage == TensorStage::kBackward;
    return fmt::format("{} loses digits below {}. {}{}.", type, human_number(one.format->smallest_normal),
                       is_gradient ? "Raise the loss scale" : keep,
                       one.format->has_short_range() ? ", or use bf16" : "");
  }
  const std::string_view check =
      "heck its inputs for a division by zero, or a logarithm or root of a value that is not positive.";
  return one.format->is_narrow() ? fmt::format("{}, and c{}", keep, check) : fmt::format("C{}", check);
}

Finding finding_for(std::string rule, std::string_view lead, const Comparison& comparison, const TensorVerdict& one) {
  const StringPool& strings = comparison.test->strings;
  const TensorStat& tensor = *one.tensor;
  const std::string_view op = strings[tensor.op], name = strings[tensor.name];
  Finding finding{
      .rule = std::move(rule),
      .title = fmt::format("{}: {}{} {}", lead, op, name.empty() ? "" : fmt::format(" ({})", name), what_happened(one)),
      .advice = observation(comparison, one) + " " + remedy(comparison, one),
      .rank = comparison.test->rank,
      .evidence = {{"op", op},
                   {"tensor", name},
                   {"verdict", health_name(one.symptom)},
                   {"file", comparison.test->file},
                   {"line", tensor.line},
                   {"step", one.step},
                   {"dtype", text_or_null(strings[tensor.dtype])},
                   {"infs", tensor.infs},
                   {"nans", tensor.nans}}};
  if (one.reference != nullptr && one.reference->range) {
    finding.evidence.insert(finding.evidence.end(), {{"reference_line", one.reference->line},
                                                     {"reference_min", one.reference->range->min},
                                                     {"reference_max", one.reference->range->max}});
  }
  if (one.difference && one.difference->is_projected) {
    finding.evidence.insert(finding.evidence.end(),
                            {{"relative_error", one.difference->relative}, {"cosine", one.difference->cosine}});
  }
  if (const std::optional<double> scale = safer_scale(comparison, one)) {
    finding.evidence.insert(finding.evidence.end(), {{"loss_scale", one.loss_scale}, {"suggested_loss_scale", *scale}});
  }
  return finding;
}

}  // namespace

const TensorVerdict* first_cause(const Comparison& comparison) {
  const TensorVerdict* first = first_where(comparison, [](const TensorVerdict& one) { return one.is_cause(); });
  // After a skipped step the runs hold different weights, so only a value that is not finite outranks it.
  if (first == nullptr || !first->is_scale_overflow) return first;
  const TensorVerdict* non_finite = first_non_finite(comparison);
  return non_finite != nullptr ? non_finite : first;
}

std::optional<Causes> causes_of(const Comparison& comparison) {
  const TensorVerdict* cause = first_cause(comparison);
  if (cause == nullptr) return std::nullopt;
  Causes causes{{cause->is_scale_overflow, cause->step, cause->tensor->line},
                {finding_for("numerics.first-divergence", "First cause", comparison, *cause)}};
  const TensorVerdict* non_finite = first_non_finite(comparison);
  if (non_finite != nullptr && non_finite != cause) {
    causes.findings.push_back(finding_for("numerics.first-non-finite", "Later", comparison, *non_finite));
  }
  const TensorVerdict* routine =
      first_where(comparison, [](const TensorVerdict& one) { return one.is_scale_overflow; });
  if (routine != nullptr && routine != cause) {
    causes.findings.push_back(finding_for("numerics.loss-scale", "Also", comparison, *routine));
  }
  return causes;
}

double fitting_loss_scale(double largest_gradient, const NumberFormat& format) {
  return std::exp2(std::floor(std::log2(format.largest / largest_gradient)));
}

}  // namespace opscope
