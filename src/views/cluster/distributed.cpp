#include "views/cluster/distributed.h"

#include <fmt/core.h>

#include <set>

#include "base/units.h"
#include "views/cluster/overlap.h"
#include "views/common/table_edits.h"
#include "views/common/visit.h"
#include "views/time/device_use.h"

namespace opscope {
namespace {

using Workers = std::vector<WorkerOverlap>;

std::vector<Column> overlap_columns(Column count_or_step) {
  return {{"rank", Unit::kId, "Rank"},
          {"capture", Unit::kId, "Capture"},
          {"device", Unit::kId, "Device"},
          std::move(count_or_step),
          {"time_ns", Unit::kNanos, "Time", kAdditive},
          {"compute_ns", Unit::kNanos, "Computation", kAdditive},
          {"comm_ns", Unit::kNanos, "Communication", kAdditive},
          {"overlap_ns", Unit::kNanos, "Overlap", kAdditive},
          {"exposed_comm_ns", Unit::kNanos, "Exposed comm", kAdditive},
          {"other_ns", Unit::kNanos, "Other", kAdditive},
          {"overrun_ns", Unit::kNanos, "Overrun", kAdditive | kDetail},
          {"overlap_share", Unit::kPercent, "Comm hidden", kOptional},
          {"compute_only_ns", Unit::kNanos, "Computation alone", kAdditive | kDetail}};
}

Row overlap_row(const WorkerOverlap& worker, Value count_or_step, const OverlapTimes& times) {
  return {worker.rank,
          worker.capture,
          worker.device,
          std::move(count_or_step),
          times.time,
          times.compute,
          times.comm,
          times.overlap,
          times.exposed_comm(),
          times.other,
          0,  // A step lasts until its work is done.
          percent_of(times.overlap, times.comm),
          times.compute - times.overlap};
}

Table workers_table(const Workers& workers) {
  Table table{.name = "distributed",
              .title = "By worker",
              .columns = overlap_columns({"steps", Unit::kCount, "Steps", kOptional}),
              .text_rows = 16};
  for (const WorkerOverlap& worker : workers) table.add_row(overlap_row(worker, worker.steps.size(), worker.total));
  hide_idle_columns(table, {"capture", "device"});
  return table;
}

Table worker_steps_table(const Workers& workers) {
  Table table{.name = "distributed_steps",
              .title = "By worker and step",
              .columns = overlap_columns({"step", Unit::kId, "Step", kTimelineStep})};
  for (const WorkerOverlap& worker : workers) {
    for (const StepOverlap& step : worker.steps) table.add_row(overlap_row(worker, step.step, step.times));
  }
  table.text_rows = table.rows.size() > workers.size() ? 16 : 0;
  hide_idle_columns(table, {"capture", "device"});
  return table;
}

Table overlap_breakdown_table(const OverlapTimes& all) {
  Table table{.name = "distributed_breakdown",
              .title = "Where the workers' time went",
              .columns = {{"name", Unit::kText, "Part"}, {"time_ns", Unit::kNanos, "Time", kAdditive}},
              .rows = {{"Computation alone", all.compute - all.overlap},
                       {"Overlap", all.overlap},
                       {"Exposed communication", all.exposed_comm()},
                       {"Other", all.other}},
              .text_rows = 0};
  return table;
}

std::string percent_text(Nanos part, Nanos whole) {
  return human_percent(percent_of(part, whole).number().value_or(0));
}

std::vector<Fact> overlap_facts(const Workers& workers, const OverlapTimes& all) {
  std::map<int64_t, std::pair<Nanos, int64_t>> exposed;  // By rank: the time, and the steps that it is over.
  for (const WorkerOverlap& worker : workers) {
    exposed[worker.rank].first += worker.total.exposed_comm();
    exposed[worker.rank].second += std::ssize(worker.steps);
  }
  std::vector<Fact> facts = {{"Workers", counted(std::ssize(exposed), "rank")}};
  if (std::ranges::any_of(workers, &WorkerOverlap::on_host)) {
    facts.back().text += "; no device work, so computation is the host's operators";
  }
  if (all.comm == 0) {
    facts.push_back({"Communication", "none in these steps"});
    return facts;
  }
  facts.push_back({"Communication",
                   fmt::format("{} of the time is exposed communication; computation hides {} of all communication",
                               percent_text(all.exposed_comm(), all.time), percent_text(all.overlap, all.comm))});
  std::set<std::pair<Nanos, int64_t>> means;
  for (const auto& [rank, sum] : exposed) {
    if (sum.second > 0) means.emplace(rounded_mean(sum.first, sum.second), rank);
  }
  if (means.size() > 1) {
    facts.push_back(
        {"Exposed a step",
         fmt::format("from {} on rank {} to {} on rank {}. It includes waiting, so a slow rank has the least",
                     human_duration(means.begin()->first), means.begin()->second, human_duration(means.rbegin()->first),
                     means.rbegin()->second)});
  }
  return facts;
}

std::vector<Chart> overlap_charts() {
  const std::vector<std::string> parts = {"compute_only_ns", "overlap_ns", "exposed_comm_ns", "other_ns"};
  return {{.kind = ChartKind::kShare,
           .title = "Where the workers' time went",
           .table = "distributed_breakdown",
           .x = "name",
           .y = {"time_ns"}},
          {.kind = ChartKind::kStackedBars,
           .title = "By worker",
           .table = "distributed",
           .x = "rank",
           .y = parts,
           .series = "capture"},
          {.kind = ChartKind::kStackedBars,
           .title = "By worker and step",
           .table = "distributed_steps",
           .x = "step",
           .y = parts,
           .series = "rank"}};
}

Report analyse_distributed(const Request& request) {
  Workers workers;
  std::vector<DeviceUse> devices;
  reduce_profiles(
      request, request.run(), [](const Scope& scope) { return std::pair(worker_overlaps(scope), device_use(scope)); },
      [&](const std::pair<Workers, std::vector<DeviceUse>>& digest) {
        workers.insert(workers.end(), digest.first.begin(), digest.first.end());
        devices.insert(devices.end(), digest.second.begin(), digest.second.end());
      });
  OverlapTimes all;
  for (const WorkerOverlap& worker : workers) all += worker.total;
  return {.title = "Computation and communication of " + request.run().path,
          .facts = overlap_facts(workers, all),
          .charts = overlap_charts(),
          .tables = {workers_table(workers), worker_steps_table(workers), device_use_table(devices),
                     overlap_breakdown_table(all)}};
}

}  // namespace

View distributed_view() {
  return {.name = "distributed",
          .title = "Distributed",
          .description = "Computation, communication and their overlap, by worker and step",
          .needs = {Facet::kTimeline},
          .analyse = analyse_distributed,
          .selects = Selects::kWholeSteps};
}

}  // namespace opscope
