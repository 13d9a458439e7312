#include "analysis/steps/steps.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/common/visit.h"
#include "base/units.h"

namespace opscope {
namespace {

// Past this share of the mean step, device work that outlasts the steps makes their host times misleading.
constexpr double kOverrunShare = 0.25;

void warn_of_misleading_steps(const Scope& scope, Nanos device_end, StepTotals& totals) {
  const std::vector<StepRow>& rows = totals.rows;
  Nanos total = 0;
  for (const StepRow& row : rows) total += row.time;
  const Nanos overrun = device_end - scope.steps().back().window.end;
  if (!scope.windows() && overrun > kOverrunShare * static_cast<double>(total) / static_cast<double>(rows.size())) {
    totals.warnings.push_back({"steps.device_runs_on", scope.profile().file, 1,
                               fmt::format("The device runs on for {} after the last step ends on the host, so step "
                                           "times understate the work. Synchronise before each step ends.",
                                           human_duration(overrun))});
  }
  if (rows.back().device_events == 0) {
    totals.warnings.push_back(
        {"steps.empty_step", scope.profile().file, 1,
         fmt::format("Step {} launches nothing but counts towards the mean; --step leaves it out.",
                     *rows.back().number)});
  }
}

Report analyse_steps(const Request& request) {
  StepTotals totals;
  reduce_profiles(request, request.run(), step_totals, [&](const StepTotals& digest) { totals.merge(digest); });
  Report report{.facts = {steps_fact(totals)},
                .charts = {stage_shares_chart(), steps_chart(totals)},
                .tables = {steps_table(totals), stage_shares_table(totals)},
                .warnings = totals.warnings};
  return report;
}

bool has_several_ranks(const StepTotals& totals) {
  return !totals.rows.empty() && totals.rows.front().rank != totals.rows.back().rank;
}

}  // namespace

void StepTotals::merge(const StepTotals& other) {
  rows.insert(rows.end(), other.rows.begin(), other.rows.end());
  warnings.insert(warnings.end(), other.warnings.begin(), other.warnings.end());
}

StepTotals step_totals(const Scope& scope) {
  const std::vector<Step> steps = scope.steps_or_whole();
  const StageMap stages(scope.timeline());
  StepTotals totals;
  for (const Step& step : steps) {
    StepRow row{scope.profile().rank, scope.profile().capture, step.number,
                step.window.start - scope.timeline().extent.start, step.window.length()};
    row.lacks_kernels = scope.profile().lacks_kernels;
    std::ranges::transform(stages.split(step.window), row.stages.begin(), &IntervalSet::length);
    totals.rows.push_back(row);
  }
  std::optional<Nanos> device_end;
  for (const SpanId id : scope.device_work()) {
    const std::optional<size_t> step = step_at(steps, scope.anchor(id));
    if (!step) continue;
    totals.rows[*step].device_events += 1;
    totals.rows[*step].device_time += scope.spans().duration[id];
    device_end = std::max(device_end.value_or(kUnknown), scope.spans().end(id));
  }
  if (device_end && !scope.steps().empty() && !scope.profile().lacks_kernels)
    warn_of_misleading_steps(scope, *device_end, totals);
  return totals;
}

Table steps_table(const StepTotals& totals) {
  const auto any_row = [&](auto member) {
    return std::ranges::any_of(totals.rows, [&](const StepRow& row) { return row.*member > 0; });
  };
  Table table{.name = "steps",
              .title = "Steps",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"capture", Unit::kId, "Capture", any_row(&StepRow::capture) ? 0U : kDetail},
                          {"step", Unit::kId, "Step"},
                          {"start_ns", Unit::kNanos, "Start", kDetail},
                          {"time_ns", Unit::kNanos, "Time", kAdditive}},
              .text_rows = 40};
  for (size_t index = 0; index < kStageCount; ++index) {
    const auto stage = static_cast<Stage>(index);
    table.columns.push_back(
        {fmt::format("{}_ns", stage_name(stage)), Unit::kNanos, std::string(stage_label(stage)), kAdditive});
  }
  table.columns.push_back({"device_events", Unit::kCount, "Device events", kAdditive | kDetail});
  table.columns.push_back({"device_time_ns", Unit::kNanos, "Device work",
                           kAdditive | (any_row(&StepRow::device_events) ? kOptional : kDetail)});
  for (const StepRow& step : totals.rows) {
    Row row = {step.rank, step.capture, step.number, step.start, step.time};
    row.insert(row.end(), step.stages.begin(), step.stages.end());
    row.insert(row.end(), {step.device_events, step.lacks_kernels ? Value() : Value(step.device_time)});
    table.add_row(std::move(row));
  }
  return table;
}

Chart steps_chart(const StepTotals& totals) {
  return {.kind = ChartKind::kStackedBars,
          .title = "Steps by stage",
          .table = "steps",
          .x = "step",
          .y = {"dataloader_ns", "forward_ns", "backward_ns", "optimizer_ns", "other_ns"},
          .series = has_several_ranks(totals) ? "rank" : "",
          .view = "steps"};
}

Table stage_shares_table(const StepTotals& totals) {
  Table table{.name = "host_breakdown",
              .title = "Where host time went",
              .columns = {{"name", Unit::kText, "Stage"},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"share", Unit::kPercent, "Share", kAdditive}},
              .text_rows = 0};
  ByStage<Nanos> sums{};
  Nanos total = 0;
  for (const StepRow& row : totals.rows) {
    total += row.time;
    for (size_t stage = 0; stage < kStageCount; ++stage) sums[stage] += row.stages[stage];
  }
  for (size_t stage = 0; stage < kStageCount; ++stage) {
    table.add_row({stage_label(static_cast<Stage>(stage)), sums[stage], percent_of(sums[stage], total)});
  }
  return table;
}

Chart stage_shares_chart() {
  return {.kind = ChartKind::kShare,
          .title = "Where host time went",
          .table = "host_breakdown",
          .x = "name",
          .y = {"time_ns"},
          .view = "steps"};
}

Fact steps_fact(const StepTotals& totals) {
  std::vector<double> times;
  std::set<int64_t> numbers;
  Nanos longest = 0;
  for (const StepRow& row : totals.rows) {
    longest = std::max(longest, row.time);
    if (!row.number) continue;
    times.push_back(static_cast<double>(row.time));
    numbers.insert(*row.number);
  }
  if (totals.rows.empty()) return {"Steps", "none in the selection"};
  if (times.empty())
    return {"Steps", fmt::format("none marked (see --step-marker); it lasts {}", human_duration(longest))};
  std::string text = numbers.size() == 1 ? fmt::format("1 (#{})", *numbers.begin())
                                         : fmt::format("{} (#{} to #{})", grouped_digits(std::ssize(numbers)),
                                                       *numbers.begin(), *numbers.rbegin());
  if (times.size() == 1) return {"Steps", fmt::format("{}: {}", text, human_duration(times.front()))};
  const auto count = static_cast<double>(times.size());
  double mean = 0, squares = 0;
  for (const double time : times) mean += time / count;
  for (const double time : times) squares += (time - mean) * (time - mean);
  const auto extremes = std::ranges::minmax(times);
  return {"Steps", fmt::format("{}: mean {} ± {}, from {} to {}", text, human_duration(mean),
                               human_duration(std::sqrt(squares / (count - 1))), human_duration(extremes.min),
                               human_duration(extremes.max))};
}

View steps_view() {
  return {.name = "steps",
          .title = "Steps",
          .description = "Each step's time by stage: data loading, forward, backward, optimizer, other",
          .needs = {Facet::kTimeline},
          .analyse = analyse_steps};
}

}  // namespace opscope
