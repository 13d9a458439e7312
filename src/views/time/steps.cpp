#include "views/time/steps.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "views/common/table_edits.h"
#include "views/common/visit.h"

namespace opscope {
namespace {

bool has_several_ranks(const StepTotals& totals) {
  return !totals.rows.empty() && totals.rows.front().rank != totals.rows.back().rank;
}

std::vector<Column> step_key_columns(const StepTotals& totals) {
  const bool has_captures = std::ranges::any_of(totals.rows, &StepRow::capture);
  return {{"rank", Unit::kId, "Rank"},
          {"capture", Unit::kId, "Capture", has_captures ? 0U : kDetail},
          {"step", Unit::kId, "Step", kTimelineStep}};
}

Table stage_table(const StepTotals& totals, Interval TimedStep::*window, ByStage<Nanos> StepRow::*stages) {
  Table table{.columns = step_key_columns(totals)};
  table.columns.insert(table.columns.end(),
                       {{"start_ns", Unit::kNanos, "Start", kDetail}, {"time_ns", Unit::kNanos, "Time", kAdditive}});
  append_stage_columns(table, kAdditive);
  const bool has_work = std::ranges::any_of(totals.rows, &StepRow::device_events);
  const bool all_steady =
      std::ranges::all_of(totals.rows, [](const StepRow& row) { return row.step.state == StepState::kSteady; });
  table.columns.insert(table.columns.end(),
                       {{"device_events", Unit::kCount, "Device events", kAdditive | kDetail},
                        {"device_time_ns", Unit::kNanos, "Device work", kAdditive | (has_work ? kOptional : kDetail)},
                        {"state", Unit::kText, "State", all_steady ? kDetail : 0U}});
  for (const StepRow& one : totals.rows) {
    Row row = {one.rank, one.capture, one.step.number, (one.step.*window).start, (one.step.*window).length()};
    row.insert(row.end(), (one.*stages).begin(), (one.*stages).end());
    row.insert(row.end(),
               {one.device_events, one.lacks_kernels ? Value() : Value(one.device_time), state_name(one.step.state)});
    table.add_row(std::move(row));
  }
  return table;
}

Table shares_table(std::string name, const Chart& chart, std::string part) {
  return {.name = std::move(name),
          .title = chart.title,
          .columns = {{"name", Unit::kText, std::move(part)},
                      {"time_ns", Unit::kNanos, "Time", kAdditive},
                      {"share", Unit::kPercent, "Share", kAdditive}},
          .text_rows = 0};
}

std::string_view source_text(StepSource source) {
  if (source == StepSource::kMarker) return "by --step-marker";
  if (source == StepSource::kServer) return "by the server's marks";
  return source == StepSource::kRepetition ? "found from repetition" : "by the framework's marks";
}

std::string spread_text(const std::vector<double>& times, TimeText time_text) {
  if (times.size() == 1) return time_text(times.front());
  const auto count = static_cast<double>(times.size());
  double mean = 0, squares = 0;
  for (const double time : times) mean += time / count;
  for (const double time : times) squares += (time - mean) * (time - mean);
  const auto extremes = std::ranges::minmax(times);
  return fmt::format("mean {} ± {}, from {} to {}", time_text(mean), time_text(std::sqrt(squares / (count - 1))),
                     time_text(extremes.min), time_text(extremes.max));
}

// "#5 (warm-up, 188 ms); #9 (stall, 1.2 s)"
std::string left_out_text(const StepTotals& totals, TimeText time_text) {
  constexpr size_t kMostNamed = 6;
  std::map<std::pair<int64_t, StepState>, Nanos> longest;
  for (const StepRow& row : totals.rows) {
    if (row.is_counted) continue;
    Nanos& time = longest[{row.step.number.value_or(0), row.step.state}];
    time = std::max(time, row.step.period.length());
  }
  std::vector<std::string> parts;
  for (const auto& [step, time] : longest) {
    if (parts.size() == kMostNamed)
      return fmt::format("{}, and {} more", join(parts, ", "), longest.size() - kMostNamed);
    parts.push_back(fmt::format("#{} ({}, {})", step.first, state_name(step.second), time_text(time)));
  }
  return join(parts, ", ");
}

Report analyse_steps(const Request& request) {
  StepTotals totals;
  reduce_profiles(
      request, request.run(), [](const Scope& scope) { return step_totals(scope.whole_steps()); },
      [&](const StepTotals& digest) { totals.merge(digest); });
  Report report{.facts = steps_facts(totals, request.time_text),
                .charts = {stage_shares_chart(), steps_chart(totals)},
                .tables = {steps_table(totals), ledger_table(totals), host_steps_table(totals),
                           device_shares_table(totals), stage_shares_table(totals)}};
  if (totals.devices.total() == 0) return report;
  report.charts.front() = device_shares_chart(totals);
  Chart& by_use = report.charts.emplace_back(steps_chart(totals));
  by_use.title = "Steps by what the device did";
  by_use.table = "ledger";
  by_use.y = {"compute_ns", "exposed_comm_ns", "exposed_memory_ns", "idle_ns"};
  return report;
}

}  // namespace

void append_stage_columns(Table& table, unsigned traits) {
  for (size_t index = 0; index < kStageCount; ++index) {
    const auto stage = static_cast<Stage>(index);
    table.columns.push_back(
        {fmt::format("{}_ns", stage_name(stage)), Unit::kNanos, std::string(stage_label(stage)), traits});
  }
}

Table steps_table(const StepTotals& totals) {
  Table table = stage_table(totals, &TimedStep::period, &StepRow::stages);
  table.name = "steps";
  table.title = "Steps";
  table.text_rows = 40;
  return table;
}

Table host_steps_table(const StepTotals& totals) {
  Table table = stage_table(totals, &TimedStep::host, &StepRow::host_stages);
  table.name = "host_steps";
  table.title = "Steps on the host";
  table.note = "The host runs ahead of the device, so these are not the steps' times.";
  table.text_rows = 0;
  return table;
}

Table ledger_table(const StepTotals& totals) {
  Table table{.name = "ledger",
              .title = "What the device did",
              .columns = step_key_columns(totals),
              .text_rows = totals.devices.total() > 0 ? 12U : 0U};
  table.columns.insert(table.columns.end(), {{"device", Unit::kId, "Device"},
                                             {"time_ns", Unit::kNanos, "Time", kAdditive},
                                             {"compute_ns", Unit::kNanos, "Compute", kAdditive},
                                             {"exposed_comm_ns", Unit::kNanos, "Exposed comm", kAdditive},
                                             {"exposed_memory_ns", Unit::kNanos, "Exposed copies", kAdditive},
                                             {"idle_ns", Unit::kNanos, "Idle", kAdditive},
                                             {"idle_cause", Unit::kText, "Mostly", kOptional}});
  for (const StepRow& row : totals.rows) {
    for (const auto& [device, times] : row.devices) {
      table.add_row({row.rank, row.capture, row.step.number, device, times.total(), times.compute, times.exposed_comm,
                     times.exposed_memory, times.idle.total(),
                     times.idle.total() > 0 ? Value(cause_label(times.idle.main_cause())) : Value()});
    }
  }
  hide_idle_columns(table, {"device"});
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

Table device_shares_table(const StepTotals& totals) {
  Table table = shares_table("device_breakdown", device_shares_chart(totals), "Part");
  const LedgerTimes& times = totals.devices;
  const auto add = [&](std::string_view name, Nanos part) {
    table.add_row({name, part, percent_of(part, times.total())});
  };
  add("Compute", times.compute);
  add("Exposed communication", times.exposed_comm);
  add("Exposed copies", times.exposed_memory);
  add("Idle", times.idle.total());
  return table;
}

Chart device_shares_chart(const StepTotals& totals) {
  std::set<int64_t> steady;
  bool has_others = false;
  for (const StepRow& row : totals.rows) {
    has_others |= row.step.state != StepState::kSteady;
    if (row.step.state == StepState::kSteady && row.step.number) steady.insert(*row.step.number);
  }
  if (!has_others) steady.clear();
  return {.kind = ChartKind::kShare,
          .title = "Where device time went",
          .table = "device_breakdown",
          .x = "name",
          .y = {"time_ns"},
          .view = "steps",
          .references = {{"Compute", "kernels"},
                         {"Exposed communication", "distributed"},
                         {"Exposed copies", "steps", "ledger"},
                         {"Idle", "idle"}},
          .steps = {steady.begin(), steady.end()}};
}

Table stage_shares_table(const StepTotals& totals) {
  Table table = shares_table("host_breakdown", stage_shares_chart(), "Stage");
  ByStage<Nanos> sums{};
  Nanos total = 0;
  for (const StepRow& row : totals.rows) {
    if (!row.is_counted) continue;
    total += row.step.host.length();
    for (size_t stage = 0; stage < kStageCount; ++stage) sums[stage] += row.host_stages[stage];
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

std::vector<Fact> steps_facts(const StepTotals& totals, TimeText time_text) {
  std::vector<double> times;
  std::set<int64_t> numbers;
  Nanos longest = 0;
  for (const StepRow& row : totals.rows) {
    longest = std::max(longest, row.step.period.length());
    if (!row.step.number) continue;
    if (row.is_counted) times.push_back(static_cast<double>(row.step.period.length()));
    numbers.insert(*row.step.number);
  }
  if (totals.rows.empty()) return {{"Steps", "none"}};
  if (times.empty()) {
    return {{"Steps",
             fmt::format("none marked, and nothing repeats (see --step-marker); it lasts {}", time_text(longest))}};
  }
  const std::string which = numbers.size() == 1 ? fmt::format("1 (#{})", *numbers.begin())
                                                : fmt::format("{} (#{} to #{})", grouped_digits(std::ssize(numbers)),
                                                              *numbers.begin(), *numbers.rbegin());
  std::vector<Fact> facts = {
      {"Steps", fmt::format("{}, {}: {}", which, source_text(totals.source), spread_text(times, time_text))}};
  if (std::string left_out = left_out_text(totals, time_text); !left_out.empty())
    facts.push_back({"Not in the mean", std::move(left_out)});
  return facts;
}

View steps_view() {
  return {.name = "steps",
          .title = "Steps",
          .description = "Each step's time by stage, and by what the device did",
          .needs = {Facet::kTimeline},
          .analyse = analyse_steps,
          .selects = Selects::kWholeSteps};
}

}  // namespace opscope
