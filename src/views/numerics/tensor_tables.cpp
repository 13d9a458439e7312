#include "views/numerics/tensor_tables.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <array>
#include <cmath>

#include "views/numerics/causes.h"

namespace opscope {
namespace {

std::string_view stage_of(const TensorStat& tensor) {
  static constexpr std::array<std::string_view, 4> kNames = {"forward", "backward", "unscale", "update"};
  return kNames[static_cast<size_t>(tensor.stage)];
}

// For each tensor, how many before it have its operator and name.
std::vector<int64_t> occurrences_in(const Profile* profile) {
  std::vector<int64_t> occurrences;
  if (profile == nullptr) return occurrences;
  absl::flat_hash_map<std::pair<StringId, StringId>, int64_t> counts;
  occurrences.reserve(profile->tensor_stats.tensors.size());
  for (const TensorStat& one : profile->tensor_stats.tensors) occurrences.push_back(counts[{one.op, one.name}]++);
  return occurrences;
}

size_t place_in(const Profile& profile, const TensorStat& tensor) {
  return &tensor - profile.tensor_stats.tensors.data();
}

Value figure(const TensorStat* tensor, double ValueRange::*which) {
  return tensor != nullptr && tensor->range ? Value((*tensor->range).*which) : Value();
}

// Cells are built in place: a braced list would copy every string, and these tables have millions.
template <typename... Cells>
void append_row(Table& table, Cells&&... cells) {
  Row row;
  row.reserve(sizeof...(cells));
  (row.emplace_back(std::forward<Cells>(cells)), ...);
  table.add_row(std::move(row));
}

}  // namespace

Table verdicts_table(const Comparison& comparison, std::string_view log) {
  Table table{.name = "verdicts",
              .title = "Verdicts",
              .columns = {{"line", Unit::kId, "Line"},
                          {"op", Unit::kText, "Operator"},
                          {"tensor", Unit::kText, "Tensor"},
                          {"verdict", Unit::kText, "Verdict"},
                          {"dtype", Unit::kText, "Type"},
                          {"min", Unit::kNumber, "Min"},
                          {"max", Unit::kNumber, "Max"},
                          {"reference_min", Unit::kNumber, "Ref. min", kOptional},
                          {"reference_max", Unit::kNumber, "Ref. max", kOptional},
                          {"infs", Unit::kCount, "Inf", kOptional},
                          {"nans", Unit::kCount, "NaN", kOptional},
                          {"zeros", Unit::kCount, "Zeros", kDetail},
                          {"elements", Unit::kCount, "Elements", kDetail},
                          {"mean", Unit::kNumber, "Mean", kDetail},
                          {"reference_mean", Unit::kNumber, "Ref. mean", kDetail},
                          {"reference_zeros", Unit::kCount, "Ref. zeros", kDetail},
                          {"reference_dtype", Unit::kText, "Ref. type", kDetail},
                          {"reference_line", Unit::kId, "Ref. line", kDetail},
                          {"symptom", Unit::kText, "Symptom", kDetail},
                          {"stage", Unit::kText, "Stage", kDetail},
                          {"loss_scale", Unit::kNumber, "Loss scale", kDetail},
                          {"occurrence", Unit::kId, "Occurrence", kDetail},
                          {"log", Unit::kText, "Log", kDetail},
                          {"relative_error", Unit::kNumber, "Relative error", kOptional},
                          {"cosine", Unit::kNumber, "Cosine", kOptional},
                          {"step", Unit::kId, "Step", kDetail}},
              .text_rows = 0};
  const std::vector<int64_t> own = occurrences_in(comparison.test), theirs = occurrences_in(comparison.reference);
  table.rows.reserve(comparison.tensors.size());
  for (const TensorVerdict& one : comparison.tensors) {
    const StringPool& strings = comparison.test->strings;
    const TensorStat &tensor = *one.tensor, *other = one.reference;
    const bool paired = other != nullptr;
    append_row(table, tensor.line, strings[tensor.op], strings[tensor.name], verdict_name(one),
               text_or_null(strings[tensor.dtype]), figure(&tensor, &ValueRange::min),
               figure(&tensor, &ValueRange::max), figure(other, &ValueRange::min), figure(other, &ValueRange::max),
               tensor.infs, tensor.nans, tensor.zeros, tensor.elements, figure(&tensor, &ValueRange::mean),
               figure(other, &ValueRange::mean), paired ? other->zeros : std::nullopt,
               paired ? text_or_null(comparison.reference->strings[other->dtype]) : Value(),
               paired ? Value(other->line) : Value(), health_name(one.symptom), stage_of(tensor), one.loss_scale,
               paired ? theirs[place_in(*comparison.reference, *other)] : own[place_in(*comparison.test, tensor)], log,
               one.difference && one.difference->is_projected ? Value(one.difference->relative) : Value(),
               one.difference ? one.difference->cosine : std::nullopt, one.step);
  }
  return table;
}

Table unpaired_table(const Comparison& comparison, std::string_view log) {
  Table table{.name = "unpaired_tensors",
              .title = "Unpaired tensors",
              .columns = {{"side", Unit::kText, "Only in"},
                          {"line", Unit::kId, "Line"},
                          {"op", Unit::kText, "Operator"},
                          {"tensor", Unit::kText, "Tensor"},
                          {"dtype", Unit::kText, "Type"},
                          {"elements", Unit::kCount, "Elements", kOptional},
                          {"min", Unit::kNumber, "Min", kOptional},
                          {"max", Unit::kNumber, "Max", kOptional},
                          {"mean", Unit::kNumber, "Mean", kDetail},
                          {"zeros", Unit::kCount, "Zeros", kDetail},
                          {"stage", Unit::kText, "Stage", kDetail},
                          {"occurrence", Unit::kId, "Occurrence", kDetail},
                          {"log", Unit::kText, "Log", kDetail}},
              .text_rows = 0};
  if (comparison.reference == nullptr) return table;
  const auto add = [&](std::string_view side, const Profile& profile, const TensorStat& tensor, int64_t occurrence) {
    append_row(table, side, tensor.line, profile.strings[tensor.op], profile.strings[tensor.name],
               text_or_null(profile.strings[tensor.dtype]), tensor.elements, figure(&tensor, &ValueRange::min),
               figure(&tensor, &ValueRange::max), figure(&tensor, &ValueRange::mean), tensor.zeros, stage_of(tensor),
               occurrence, log);
  };
  const Profile& reference = *comparison.reference;
  const std::vector<int64_t> own = occurrences_in(comparison.test), theirs = occurrences_in(&reference);
  std::vector<bool> is_paired(theirs.size());
  for (const TensorVerdict& one : comparison.tensors) {
    if (one.reference != nullptr) is_paired[place_in(reference, *one.reference)] = true;
  }
  for (size_t index = 0; index < theirs.size(); ++index) {
    if (!is_paired[index]) add("reference", reference, reference.tensor_stats.tensors[index], theirs[index]);
  }
  for (size_t index = 0; index < own.size(); ++index) {
    const TensorVerdict& one = comparison.tensors[index];
    if (one.reference == nullptr) add("test", *comparison.test, *one.tensor, own[index]);
  }
  return table;
}

Table causes_table(const Comparison& comparison, std::string_view log) {
  Table table{.name = "faulty_tensors",
              .title = "Faults that nothing earlier explains",
              .columns = {{"log", Unit::kText, "Log", kOptional},
                          {"line", Unit::kId, "Line"},
                          {"step", Unit::kId, "Step", kOptional},
                          {"op", Unit::kText, "Operator"},
                          {"tensor", Unit::kText, "Tensor"},
                          {"verdict", Unit::kText, "Verdict"},
                          {"dtype", Unit::kText, "Type", kOptional},
                          {"expected_magnitude", Unit::kNumber, "Expected size"},
                          {"difference", Unit::kPercent, "Differs by"}}};
  for (const TensorVerdict& one : comparison.tensors) {
    if (!one.is_cause()) continue;
    const StringPool& strings = comparison.test->strings;
    const std::optional<double> size = magnitude(one.reference);
    append_row(table, log, one.tensor->line, one.step, strings[one.tensor->op], strings[one.tensor->name],
               verdict_name(one), text_or_null(strings[one.tensor->dtype]),
               size ? Value(*size * one.factor()) : Value(),
               one.difference ? Value(100 * one.difference->relative) : Value());
  }
  return table;
}

Table ranges_table(const Comparison& comparison) {
  const bool is_wide = comparison.coarsest == nullptr || comparison.coarsest->name == "fp32";
  const NumberFormat& format = is_wide ? number_format("fp16") : *comparison.coarsest;
  Table table{.name = "tensor_ranges",
              .title = "Ranges",
              .columns = {{"line", Unit::kId, "Line"},
                          {"op", Unit::kText, "Operator"},
                          {"reference", Unit::kNumber, "Reference"},
                          {"test", Unit::kNumber, "Test"},
                          {"upper_limit", Unit::kNumber, fmt::format("Largest {}", format.name)},
                          {"lower_limit", Unit::kNumber, fmt::format("Smallest normal {}", format.name)},
                          {"first_cause", Unit::kNumber, "First cause"}},
              .note =
                  "Each tensor's largest absolute value. The reference's gradients are multiplied by the loss scale, "
                  "and a tensor that is not finite stands at the upper limit.",
              .text_rows = 0};
  const TensorVerdict* cause = first_cause(comparison);
  // The limits of bf16 lie so far out that they would flatten the picture.
  const Value upper = format.has_short_range() ? Value(format.largest) : Value();
  const Value lower = format.has_short_range() ? Value(format.smallest_normal) : Value();
  table.rows.reserve(comparison.tensors.size());
  for (const TensorVerdict& one : comparison.tensors) {
    const auto shown = [](const TensorStat* tensor) {
      return tensor != nullptr && looks_masked(*tensor) ? std::abs(tensor->range->max) : magnitude(tensor);
    };
    std::optional<double> expected = shown(one.reference), size = shown(one.tensor);
    if (expected) *expected *= one.factor();
    if (one.tensor->is_non_finite && one.symptom != Health::kFine) size = upper.number();
    const double mark = expected.value_or(0) > 0 ? *expected : size.value_or(0) > 0 ? *size : 1;
    append_row(table, one.tensor->line, comparison.test->strings[one.tensor->op], expected, size, upper, lower,
               &one == cause ? Value(mark) : Value());
  }
  return table;
}

Chart ranges_chart(std::string_view log) {
  return {.kind = ChartKind::kLines,
          .title = fmt::format("Largest absolute value of each tensor in {}", log),
          .table = "tensor_ranges",
          .x = "line",
          .y = {"reference", "test", "upper_limit", "lower_limit", "first_cause"},
          .label = "op",
          .log_y = true,
          .references = {{.table = "tensor_ranges", .keys = {{"line", "line"}}}}};
}

}  // namespace opscope
