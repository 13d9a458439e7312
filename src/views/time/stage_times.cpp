#include "views/time/stage_times.h"

#include <fmt/core.h>

#include "views/common/table_edits.h"

namespace opscope {
namespace {

void add_launched_time(const Scope& scope, const StageIndex& index, StageTimes& times) {
  StageIndex::Cursor places(index);
  // By the figure that they add to, and the device.
  std::map<std::pair<Nanos*, int64_t>, std::vector<Interval>> running;
  for (const SpanId id : scope.device_work()) {
    const std::optional<StagePlace> place = places.of_work(scope, id);
    LaunchedTime& time = place ? times.device[place->step][static_cast<size_t>(place->stage)] : times.outside_steps;
    Nanos* const figure = scope.spans().kind[id] == SpanKind::kMemory ? &time.copies : &time.kernels;
    running[{figure, scope.timeline().track_of(id).device.value_or(0)}].push_back(scope.spans().interval(id));
  }
  for (auto& [key, intervals] : running) *key.first += IntervalSet(std::move(intervals)).length();
  times.has_device_work = !running.empty();
}

// A mark inside an earlier one of its stage, or one that another stage overrules, is no call.
void count_stage_calls(const Timeline& timeline, const StageIndex& index, StageTimes& times) {
  StageIndex::Cursor places(index);
  ByStage<Nanos> counted_until;
  counted_until.fill(kUnknown);
  for (const StageMark& mark : timeline.stage_marks) {
    const auto stage = static_cast<size_t>(mark.stage);
    const std::optional<StagePlace> place = places.at(mark.window.start);
    if (!place || place->stage != mark.stage || mark.window.end <= counted_until[stage]) continue;
    times.calls[stage].add(mark.window.length());
    counted_until[stage] = mark.window.end;
  }
  times.calls.back() = Tally();
  for (const StepRow& step : times.host.rows) times.calls.back().add(step.host_stages.back());
}

struct StageSum {
  Nanos time = 0;
  Tally host;  // Over the steps.
  Tally kernels;
  Nanos copies = 0;
};

}  // namespace

void StageTimes::merge(const StageTimes& other) {
  host.merge(other.host);
  device.insert(device.end(), other.device.begin(), other.device.end());
  is_device_known.insert(is_device_known.end(), other.is_device_known.begin(), other.is_device_known.end());
  outside_steps.kernels += other.outside_steps.kernels;
  outside_steps.copies += other.outside_steps.copies;
  for (size_t stage = 0; stage < kStageCount; ++stage) calls[stage].merge(other.calls[stage]);
  has_device_work |= other.has_device_work;
}

StageTimes stage_times(const Scope& scope, const StageIndex& index) {
  StageTimes times{.host = step_totals(scope)};
  if (times.host.rows.empty()) return times;
  times.device.resize(index.steps().size());
  if (!scope.profile().lacks_kernels) add_launched_time(scope, index, times);
  times.is_device_known.resize(index.steps().size(), times.has_device_work);
  count_stage_calls(scope.timeline(), index, times);
  return times;
}

Table stages_table(const StageTimes& times) {
  ByStage<StageSum> sums;
  Nanos time = 0, host = 0, kernels = times.outside_steps.kernels;
  for (size_t step = 0; step < times.device.size(); ++step) {
    time += times.host.rows[step].step.period.length();
    host += times.host.rows[step].step.host.length();
    for (size_t stage = 0; stage < kStageCount; ++stage) {
      sums[stage].time += times.host.rows[step].stages[stage];
      sums[stage].host.add(times.host.rows[step].host_stages[stage]);
      if (!times.is_device_known[step]) continue;
      sums[stage].kernels.add(times.device[step][stage].kernels);
      sums[stage].copies += times.device[step][stage].copies;
      kernels += times.device[step][stage].kernels;
    }
  }
  const auto if_recorded = [&](Nanos figure) { return times.has_device_work ? Value(figure) : Value(); };
  const unsigned device = times.has_device_work ? 0U : kDetail;
  Table table{.name = "stages",
              .title = "Time by stage",
              .columns = {{"name", Unit::kText, "Stage"},
                          {"time_ns", Unit::kNanos, "Of the steps", kAdditive | device},
                          {"share", Unit::kPercent, "Share", kAdditive | device},
                          {"host_time_ns", Unit::kNanos, "Host", kAdditive},
                          {"host_share", Unit::kPercent, "Share", kAdditive},
                          {"kernel_time_ns", Unit::kNanos, "Kernels", kAdditive | device},
                          {"kernel_share", Unit::kPercent, "Share", kAdditive | device},
                          {"copy_time_ns", Unit::kNanos, "Copies", kAdditive | kOptional | device},
                          {"calls", Unit::kCount, "Calls", kAdditive | kDetail}},
              .note = times.has_device_work
                          ? "Device work counts towards the stage that launched it, or towards Other without a launch."
                          : ""};
  if (sums.back().host.total == host) table.note = "The profile marks no stage in these steps, so all of it is Other.";
  for (const char* side : {"host", "kernel", "call"}) append_spread_columns(table, side);
  table.columns[table.column_index("host_mean_ns")] = {"host_mean_ns", Unit::kNanos, "Host a step", kOptional};
  table.columns[table.column_index("kernel_mean_ns")] = {"kernel_mean_ns", Unit::kNanos, "Kernels a step",
                                                         kOptional | device};
  for (size_t stage = 0; stage < kStageCount; ++stage) {
    const StageSum& sum = sums[stage];
    Row row = {stage_label(static_cast<Stage>(stage)),
               sum.time,
               percent_of(sum.time, time),
               sum.host.total,
               percent_of(sum.host.total, host),
               if_recorded(sum.kernels.total),
               percent_of(sum.kernels.total, kernels),
               if_recorded(sum.copies),
               times.calls[stage].count};
    for (const Tally& tally : {sum.host, sum.kernels, times.calls[stage]}) append_spread(row, tally);
    table.add_row(std::move(row));
  }
  if (const LaunchedTime outside = times.outside_steps; outside.kernels > 0 || outside.copies > 0) {
    Row row = {
        "Outside the steps", Value(), Value(), Value(), Value(), outside.kernels, percent_of(outside.kernels, kernels),
        outside.copies};
    row.resize(table.columns.size());
    table.add_row(std::move(row));
  }
  return table;
}

Table device_steps_table(const StageTimes& times) {
  Table table{.name = "device_steps",
              .title = "Kernel time by step and stage",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"capture", Unit::kId, "Capture"},
                          {"step", Unit::kId, "Step", kTimelineStep},
                          {"kernel_time_ns", Unit::kNanos, "Kernels", kAdditive}},
              .text_rows = 0};
  append_stage_columns(table, kAdditive);
  for (size_t index = 0; index < times.device.size(); ++index) {
    if (!times.is_device_known[index]) continue;
    const StepRow& step = times.host.rows[index];
    Nanos total = 0;
    for (const LaunchedTime& time : times.device[index]) total += time.kernels;
    Row row = {step.rank, step.capture, step.step.number, total};
    for (const LaunchedTime& time : times.device[index]) row.emplace_back(time.kernels);
    table.add_row(std::move(row));
  }
  hide_idle_columns(table, {"capture"});
  return table;
}

}  // namespace opscope
