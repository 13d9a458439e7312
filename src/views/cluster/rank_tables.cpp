#include "views/cluster/rank_tables.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "analysis/time/stages.h"
#include "views/common/tally.h"

namespace opscope {
namespace {

struct WaitTimes {
  Nanos waited = 0;
  Nanos caused = 0;
  Nanos bubble = 0;  // Waiting at sends and receives.
  int64_t times_last = 0;
};

// By profile, then by step; the last entry is for calls outside any step.
std::vector<std::vector<WaitTimes>> waiting_by_step(const Cluster& cluster) {
  std::vector<std::vector<WaitTimes>> all;
  for (const RankCalls& rank : cluster.calls) all.emplace_back(rank.steps.size() + 1);
  const auto entry = [&](CallRef part) -> WaitTimes& {
    return all[part.profile][std::min<size_t>(cluster.call(part).step, all[part.profile].size() - 1)];
  };
  for (uint32_t profile = 0; profile < all.size(); ++profile) {
    for (const Wait& wait : waits_of(cluster.calls, cluster.matching, profile)) {
      const MatchedCall& call = *cluster.matching.find({profile, wait.call});
      entry({profile, wait.call}).waited += wait.window.length();
      if (call.is_point_to_point) entry({profile, wait.call}).bubble += wait.window.length();
      entry(call.last).caused += wait.window.length();
    }
  }
  for (const MatchedCall& call : cluster.matching.calls) entry(call.last).times_last += call.parts.size() > 1 ? 1 : 0;
  return all;
}

std::vector<Column> with_step_columns(std::vector<Column> columns, unsigned traits) {
  columns.insert(columns.end(), {{"waited_ns", Unit::kNanos, "Waited", kAdditive},
                                 {"caused_wait_ns", Unit::kNanos, "Caused", kAdditive},
                                 {"times_last", Unit::kCount, "Last", kAdditive},
                                 {"compute_ns", Unit::kNanos, "Compute", kAdditive},
                                 {"exposed_comm_ns", Unit::kNanos, "Exposed comm", kAdditive | traits},
                                 {"idle_ns", Unit::kNanos, "Idle", kAdditive | traits},
                                 {"dataloader_ns", Unit::kNanos, "Loading", kAdditive},
                                 {"host_pause_ns", Unit::kNanos, "Host pause", kAdditive | traits},
                                 {"bubble_ns", Unit::kNanos, "Bubble", kAdditive | traits},
                                 {"comm_ns", Unit::kNanos, "Communication", kAdditive | kDetail},
                                 {"exposed_memory_ns", Unit::kNanos, "Exposed copies", kAdditive | kDetail}});
  return columns;
}

void append_step(Row& row, const WaitTimes& waiting, const RankStep& step, bool has_pipeline, bool has_partners) {
  const auto if_known = [&](int64_t figure) { return has_partners ? Value(figure) : Value(); };
  const auto on_device = [&](Nanos DeviceStep::*part) { return step.device ? Value(*step.device.*part) : Value(); };
  row.insert(row.end(),
             {if_known(waiting.waited), if_known(waiting.caused), if_known(waiting.times_last),
              step.device ? step.device->compute : step.operators, on_device(&DeviceStep::exposed_comm),
              on_device(&DeviceStep::idle), step.loading, step.pause, has_pipeline ? if_known(waiting.bubble) : Value(),
              on_device(&DeviceStep::comm), on_device(&DeviceStep::exposed_memory)});
}

// The captures of a rank share its row.
void add_ranks(const Cluster& cluster, const std::vector<ClockOffset>& offsets, std::vector<Table>& tables) {
  Table ranks{
      .name = "ranks",
      .title = "Ranks",
      .columns = with_step_columns(
          {{"rank", Unit::kId, "Rank"}, {"stage", Unit::kId, "Stage"}, {"step_time_ns", Unit::kNanos, "Mean step"}},
          kOptional),
      .note =
          "From Waited on, times are over all steps. Waited is the union of a rank's waits; Caused adds up the others' "
          "waits for it.",
      .text_rows = 8};
  ranks.columns.insert(ranks.columns.end(), {{"clock_mhz", Unit::kNumber, "MHz"},
                                             {"tokens", Unit::kCount, "Tokens", kOptional},
                                             {"clock_offset_ns", Unit::kNanos, "Clock ahead by", kDetail},
                                             {"file", Unit::kText, "File", kDetail}});
  Table steps{.name = "rank_steps",
              .title = "Ranks by step",
              .columns = with_step_columns({{"rank", Unit::kId, "Rank"},
                                            {"capture", Unit::kId, "Capture", kDetail},
                                            {"step", Unit::kId, "Step", kTimelineStep},
                                            {"time_ns", Unit::kNanos, "Time"}},
                                           0),
              .text_rows = 0};
  const std::vector<std::vector<WaitTimes>> waiting = waiting_by_step(cluster);
  const bool has_pipeline = std::ranges::any_of(cluster.stages, [](int64_t stage) { return stage > 0; });
  // A wait shows only beside another rank's part of the call.
  const std::vector<MatchedCall>& calls = cluster.matching.calls;
  const bool has_partners = (calls.empty() && cluster.matching.calls_in_unknown_groups == 0) ||
                            std::ranges::any_of(calls, [](const MatchedCall& call) { return call.parts.size() > 1; });
  WaitTimes waits;
  RankStep sum;
  Tally times;
  int64_t tokens = 0;
  for (uint32_t profile = 0; profile < waiting.size(); ++profile) {
    const RankDigest& digest = cluster.digests[profile];
    for (const WaitTimes& one : waiting[profile])
      waits = {waits.waited + one.waited, waits.caused + one.caused, waits.bubble + one.bubble,
               waits.times_last + one.times_last};
    for (size_t index = 0; index < digest.steps.size(); ++index) {
      const RankStep& step = digest.steps[index];
      const TimedStep& recorded = cluster.calls[profile].steps[index];
      Row row = {cluster.rank(profile), cluster.calls[profile].capture, recorded.number, recorded.period.length()};
      append_step(row, waiting[profile][index], step, has_pipeline, has_partners);
      steps.add_row(std::move(row));
      sum = {step.device ? sum.device.value_or(DeviceStep()) += *step.device : sum.device, std::nullopt,
             sum.loading + step.loading, sum.pause + step.pause, sum.operators + step.operators};
    }
    tokens += digest.tokens;
    if (!digest.steps.empty()) times.add(digest.step_time);
    if (profile + 1 < waiting.size() && cluster.rank(profile + 1) == cluster.rank(profile)) continue;
    Row row = {cluster.rank(profile), has_pipeline ? Value(cluster.stages[profile]) : Value(), times.mean()};
    append_step(row, std::exchange(waits, {}), std::exchange(sum, {}), has_pipeline, has_partners);
    row.insert(row.end(), {digest.clock_mhz, tokens > 0 ? Value(std::exchange(tokens, 0)) : Value(),
                           offsets[profile].offset, digest.file});
    ranks.add_row(std::move(row));
    times = {};
  }
  tables.push_back(std::move(ranks));
  tables.push_back(std::move(steps));
}

Table groups_table(const Cluster& cluster) {
  Table table{.name = "parallel_groups",
              .title = "Groups",
              .columns = {{"role", Unit::kText, "Role"},
                          {"members", Unit::kText, "Ranks"},
                          {"size", Unit::kCount, "Size"},
                          {"comm_ns", Unit::kNanos, "Time a rank"},
                          {"exposed_comm_ns", Unit::kNanos, "Exposed"},
                          {"overlap", Unit::kPercent, "Under compute"},
                          {"name", Unit::kText, "Name", kDetail}},
              .text_rows = 5};
  for (const MatchedGroup& group : cluster.matching.groups) {
    Tally all, exposed;
    for (const uint32_t profile : group.profiles) {
      const auto times = cluster.digests[profile].overlap.find(group.name);
      if (times == cluster.digests[profile].overlap.end()) continue;
      all.add(times->second.first);
      exposed.add(times->second.second);
    }
    if (!group.profiles.empty())
      table.add_row({text_or_null(group.role), text_or_null(group.members.text()),
                     group.is_known ? Value(group.size) : Value(), all.mean(), exposed.mean(),
                     percent_of(all.total - exposed.total, all.total), text_or_null(group.name)});
  }
  table.sort({descending("exposed_comm_ns")});
  return table;
}

Table slowest_calls_table(const Cluster& cluster) {
  constexpr size_t kListed = 100;
  Table table{.name = "slowest_collectives",
              .title = "Longest waits",
              .columns = {{"operation", Unit::kText, "Operation"},
                          {"group", Unit::kText, "Group"},
                          {"step", Unit::kId, "Step"},
                          {"sequence", Unit::kId, "Sequence"},
                          {"wait_ns", Unit::kNanos, "Longest wait"},
                          {"transfer_ns", Unit::kNanos, "Transfer"},
                          {"first_rank", Unit::kId, "First"},
                          {"last_rank", Unit::kId, "Last"}},
              .text_rows = 0};
  std::vector<std::tuple<Nanos, uint32_t, const MatchedCall*>> waits;
  for (const MatchedCall& call : cluster.matching.calls) {
    const CallRef first = std::ranges::max(call.parts, {}, [&](CallRef part) { return cluster.call(part).duration; });
    if (call.parts.size() > 1) waits.emplace_back(call.transfer - cluster.call(first).duration, first.profile, &call);
  }
  std::ranges::sort(waits);
  for (const auto& [wait, first, call] : std::span(waits).first(std::min(waits.size(), kListed))) {
    const RankCall& last = cluster.call(call->last);
    table.add_row({cluster.kind(call->last).operation, group_label(cluster.matching.groups[call->group]),
                   cluster.calls[call->last.profile].step_number(last), known_or_null(last.sequence), -wait,
                   call->transfer, cluster.rank(first), cluster.rank(call->last.profile)});
  }
  return table;
}

// One rank of each stage stands for it: the lowest.
Table pipeline_table(const Cluster& cluster, const std::vector<ClockOffset>& offsets) {
  Table table{.name = "pipeline_tasks",
              .title = "Pipeline",
              .columns = {{"stage", Unit::kId, "Stage"},
                          {"rank", Unit::kId, "Rank"},
                          {"phase", Unit::kText, "Phase"},
                          {"start_ns", Unit::kNanos, "Start"},
                          {"time_ns", Unit::kNanos, "Time"}},
              .text_rows = 0};
  std::map<int64_t, uint32_t> firsts;
  for (uint32_t profile = 0; profile < cluster.stages.size(); ++profile) {
    if (!cluster.digests[profile].tasks.empty()) firsts.try_emplace(cluster.stages[profile], profile);
  }
  const auto shared_time = [&](uint32_t profile, Nanos time) {
    return time + cluster.calls[profile].clock_origin - offsets[profile].offset;
  };
  Nanos zero = INT64_MAX;
  for (const auto& [stage, profile] : firsts)
    zero = std::min(zero, shared_time(profile, cluster.digests[profile].tasks.front().window.start));
  if (firsts.size() < 2) return table;
  for (const auto& [stage, profile] : firsts) {
    for (const PipelineTask& task : cluster.digests[profile].tasks) {
      table.add_row({stage, cluster.rank(profile), task.stage == Stage::kOther ? "Compute" : stage_label(task.stage),
                     shared_time(profile, task.window.start) - zero, task.window.length()});
    }
  }
  return table;
}

}  // namespace

std::vector<Table> rank_tables(const Cluster& cluster) {
  const std::vector<ClockOffset> offsets = clock_offsets(cluster.calls, cluster.matching);
  std::vector<Table> tables;
  add_ranks(cluster, offsets, tables);
  tables.push_back(groups_table(cluster));
  tables.push_back(slowest_calls_table(cluster));
  tables.push_back(pipeline_table(cluster, offsets));
  return tables;
}

}  // namespace opscope
