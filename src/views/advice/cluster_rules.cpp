#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "views/advice/rules.h"
#include "views/cluster/cluster.h"
#include "views/cluster/late_ranks.h"
#include "views/cluster/network.h"
#include "views/cluster/stragglers.h"

namespace opscope {
namespace {

template <auto kFind>
Verdict verdict_on_cluster(const Cluster& cluster, const Limits& limits) {
  Verdict verdict{kFind(cluster, limits.thresholds.front().value)};
  if (verdict.findings.empty() && cluster.matching.calls_in_unknown_groups > 0) verdict.missing_input = kUnknownGroups;
  return verdict;
}

// Ranks are compared within their stage, step by step.
std::vector<Finding> imbalance_findings(const Cluster& cluster, double least_share) {
  std::map<std::pair<int64_t, std::optional<int64_t>>, std::vector<std::pair<DeviceStep, int64_t>>> alike;
  for (uint32_t profile = 0; profile < cluster.digests.size(); ++profile) {
    for (size_t step = 0; step < cluster.digests[profile].steps.size(); ++step) {
      const std::optional<DeviceStep>& time = cluster.digests[profile].steps[step].device;
      if (time && cluster.calls[profile].steps[step].state == StepState::kSteady)
        alike[{cluster.stages[profile], cluster.calls[profile].steps[step].number}].emplace_back(*time,
                                                                                                 cluster.rank(profile));
    }
  }
  std::vector<Finding> worst;
  for (const auto& entry : alike) {
    for (const auto& part : {std::pair("computes", &DeviceStep::compute), std::pair("is idle", &DeviceStep::idle)}) {
      const auto [least, most] =
          std::ranges::minmax(entry.second, {}, [&](const auto& rank) { return rank.first.*part.second; });
      const Nanos gap = most.first.*part.second - least.first.*part.second;
      if (gap <= least_share * most.first.total()) continue;
      least_share = 1.0 * gap / most.first.total();
      worst = {{.title = fmt::format("Rank {} {} for {} longer than rank {} in one step", most.second, part.first,
                                     human_duration(gap), least.second),
                .advice = "`opscope cluster` tells whether that is the rule or the exception, and `opscope compare` of "
                          "the two ranks what differs.",
                .rank = most.second,
                .evidence = {{"step", entry.first.second}, {"gap_ns", gap}}}};
    }
  }
  return worst;
}

}  // namespace

std::vector<Rule> cluster_rules() {
  std::vector<Rule> rules = {
      {.id = "cluster.straggler",
       .trigger = "One rank comes last consistently, at a cost of {share} of a step",
       .thresholds = {{"share", kStragglerShare}},
       .check_cluster = verdict_on_cluster<straggler_findings>},
      {.id = "cluster.late-rank",
       .trigger =
           "In a run of one or two steps, one rank causes two thirds of the waiting and is {share} of a step late",
       .thresholds = {{"share", kLateShare}},
       .covered_by = "cluster.straggler",
       .check_cluster = verdict_on_cluster<late_rank_findings>},
      {.id = "cluster.stage-imbalance",
       .trigger = "One pipeline stage computes for {share} of a step longer than another",
       .thresholds = {{"share", kStageShare}},
       .check_cluster = verdict_on_cluster<stage_findings>},
      {.id = "cluster.imbalance",
       .trigger = "Within a stage, ranks' compute or idle time differs by over {share} of a step",
       .thresholds = {{"share", 0.05}},
       .covered_by = "cluster.straggler",
       .check_cluster = verdict_on_cluster<imbalance_findings>,
       .saves_no_time = true},
      {.id = "cluster.slow-link",
       .trigger = "A link or a group has under {share} of the bandwidth of its like",
       .thresholds = {{"share", kSlowLinkShare}},
       .check_cluster = verdict_on_cluster<slow_link_findings>},
      {.id = "cluster.stalled-collective",
       .trigger = "One call transfers for {factor} times as long as its like",
       .thresholds = {{"factor", kStallFactor}},
       .check_cluster = verdict_on_cluster<stall_findings>},
      {.id = "cluster.expert-imbalance",
       .trigger = "One rank's experts get over {share} more tokens than another's",
       .thresholds = {{"share", kExpertShare}},
       .check_cluster = verdict_on_cluster<expert_findings>,
       .saves_no_time = true},
  };
  for (Rule& rule : rules) rule.needs = {Facet::kCollectives};
  return rules;
}

}  // namespace opscope
