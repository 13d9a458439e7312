#include "views/cluster/late_ranks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "base/weighted_mean.h"

namespace opscope {

LateReason reason_for(const Lateness& lateness) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, kArrivalParts.size()> kTexts = {{
      {"it computes for {} longer", "Check its clock and what else runs on its device, or balance the batches."},
      {"it spends {} longer in earlier collectives", "It was held up itself: look at who came last there."},
      {"it copies for {} longer", "Check its link to the host, and that its memory is pinned."},
      {"it loads data for {} longer", "Look at its shard, its disk and its loader's workers."},
      {"its host takes {} longer", "Look for what only this rank does, and at how its process is bound to cores."},
  }};
  if (lateness.steps == 0) {
    return {"unknown", "nothing in its own profile is that much slower",
            "Compare it with another rank by `opscope compare`, and look at what it waits for in other groups."};
  }
  const size_t largest = std::ranges::max_element(lateness.excess) - lateness.excess.begin();
  const std::string start = fmt::format("its step starts {} after the others', and {} after rank {}'s",
                                        human_duration(lateness.late_start), human_duration(lateness.earliest_by),
                                        lateness.earliest_rank),
                    work = fmt::format(fmt::runtime(kTexts[largest].first), human_duration(lateness.excess[largest]));
  const auto with_second = [&](const std::string& first, const std::string& second, double time) {
    return time >= lateness.late / 4 ? fmt::format("{}; also {}", first, second) : first;
  };
  if (lateness.late_start > lateness.excess[largest]) {
    return {"late_start", with_second(start, work, lateness.excess[largest]),
            "It fell behind before the step: after the last collective of the step before or, in the first recorded "
            "step, while its profiler started. Record more steps to tell which."};
  }
  return {std::string(kArrivalParts[largest]), with_second(work, start, lateness.late_start),
          std::string(kTexts[largest].second)};
}

Table lateness_table(const Cluster& cluster) {
  Table table{.name = "lateness",
              .title = "Why ranks came last",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"steps", Unit::kCount, "Steps"},
                          {"late_ns", Unit::kNanos, "Late by"},
                          {"late_start_ns", Unit::kNanos, "Later start"}},
              .note = "Against its peers, up to the collective of each step that it delayed most. The parts add up.",
              .text_rows = 3};
  for (const std::string_view label : {"Compute", "Communication", "Copies", "Loading", "Host"})
    table.columns.push_back(
        {fmt::format("{}_ns", kArrivalParts[table.columns.size() - 4]), Unit::kNanos, std::string(label)});
  for (const auto& [rank, one] : lateness_by_rank(cluster)) {
    Row row = {rank, one.steps, std::llround(one.late), std::llround(one.late_start)};
    for (const double time : one.excess) row.emplace_back(std::llround(time));
    table.add_row(std::move(row));
  }
  table.sort({descending("steps"), descending("late_ns")});
  return table;
}

std::vector<Finding> late_rank_findings(const Cluster& cluster, double least_share) {
  constexpr int64_t kStepsForAStraggler = 3;
  if (cluster.calls.size() <= 2 || !cluster.has_steps() || std::ranges::max(cluster.stages) > 0 ||
      std::ranges::count(cluster.calls.front().steps, StepState::kSteady, &TimedStep::state) >= kStepsForAStraggler)
    return {};
  std::map<int64_t, double> caused;
  double total = 0;
  for (const MatchedCall& call : cluster.matching.calls) {
    if (call.is_point_to_point || !cluster.is_steady(call.last)) continue;
    for (const CallRef part : call.parts) {
      caused[cluster.rank(call.last.profile)] += cluster.call(part).duration - call.transfer;
      total += cluster.call(part).duration - call.transfer;
    }
  }
  for (const auto& [rank, lateness] : lateness_by_rank(cluster)) {
    if (caused[rank] < 2 * total / 3 || lateness.late < least_share * cluster.mean_step(0)) continue;
    const LateReason reason = reason_for(lateness);
    return {{.rule = "cluster.late-rank",
             .title = fmt::format("Rank {} causes {} of the waiting: {}", rank,
                                  human_percent(100 * caused[rank] / total), reason.why),
             .advice = reason.advice + " So few steps do not show that it is always late.",
             .rank = rank,
             .evidence = {{"cause", reason.cause}, {"late_ns", std::llround(lateness.late)}}}};
  }
  return {};
}

std::vector<Finding> stage_findings(const Cluster& cluster, double least_share) {
  std::map<int64_t, WeightedMean> stages;
  for (uint32_t profile = 0; profile < cluster.digests.size(); ++profile) {
    for (size_t step = 0; step < cluster.digests[profile].steps.size(); ++step) {
      const RankStep& own = cluster.digests[profile].steps[step];
      if (cluster.calls[profile].steps[step].state == StepState::kSteady)
        stages[cluster.stages[profile]].add(own.device ? own.device->compute : own.operators);
    }
  }
  std::vector<std::pair<double, int64_t>> times;
  double mean = 0;
  for (const auto& [stage, time] : stages) {
    times.emplace_back(time.value().value_or(0), stage);
    mean += times.back().first / stages.size();
  }
  if (times.size() < 2) return {};
  const auto [least, most] = std::ranges::minmax(times);
  if (least.first <= 0 || most.first - least.first < least_share * cluster.mean_step(0)) return {};
  const Nanos loss = std::llround(most.first - mean);
  return {{.rule = "cluster.stage-imbalance",
           .title = fmt::format("Pipeline stage {} computes for {}{}, and stage {} for only {}", most.second,
                                human_duration(most.first), cluster.has_steps() ? " a step" : "", least.second,
                                human_duration(least.first)),
           .advice = fmt::format("Move layers from stage {} towards stage {}. The embedding, the output layer and the "
                                 "loss count as work too.",
                                 most.second, least.second),
           .rank = cluster.rank(std::ranges::find(cluster.stages, most.second) - cluster.stages.begin()),
           .saving = loss,
           .evidence = {{"stage", most.second},
                        {"compute_ns", std::llround(most.first)},
                        {"least_compute_ns", std::llround(least.first)},
                        {"loss_ns", loss}},
           .saving_is_bound = true,
           .saving_is_total = !cluster.has_steps()}};
}

}  // namespace opscope
