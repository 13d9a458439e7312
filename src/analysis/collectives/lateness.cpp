#include "analysis/collectives/lateness.h"

#include <algorithm>

namespace opscope {

std::map<int64_t, Lateness> lateness_by_rank(const Cluster& cluster) {
  const auto wait_of = [&](const MatchedCall& call, CallRef part) {
    return cluster.call(part).duration - call.transfer;
  };
  std::map<std::pair<uint32_t, uint32_t>, std::pair<Nanos, const MatchedCall*>> worst;  // By profile and step.
  for (const MatchedCall& call : cluster.matching.calls) {
    const auto is_outside_steps = [&](CallRef part) { return cluster.call(part).step == kNoStep; };
    if (call.parts.size() < 2 || call.is_point_to_point || !cluster.is_steady(call.last) ||
        std::ranges::any_of(call.parts, is_outside_steps))
      continue;
    Nanos caused = 0;
    for (const CallRef part : call.parts) caused += wait_of(call, part);
    auto& known = worst[{call.last.profile, cluster.call(call.last).step}];
    if (caused > known.first) known = {caused, &call};
  }

  std::map<int64_t, Lateness> ranks;
  std::map<int64_t, std::map<int64_t, double>> later_than;
  for (const auto& entry : worst) {
    const MatchedCall* call = entry.second.second;
    if (call == nullptr) continue;
    const int64_t rank = cluster.rank(call->last.profile);
    Lateness& sum = ranks[rank];
    const Arrival& own = cluster.digests[call->last.profile].arrivals[call->last.call];
    const double peers = call->parts.size() - 1.0;
    ++sum.steps;
    for (const CallRef peer : call->parts) {
      const Arrival& other = cluster.digests[peer.profile].arrivals[peer.call];
      double late_start = wait_of(*call, peer);
      sum.late += late_start / peers;
      for (size_t part = 0; part < own.size(); ++part) {
        sum.excess[part] += (own[part] - other[part]) / peers;
        late_start -= own[part] - other[part];
      }
      sum.late_start += late_start / peers;
      later_than[rank][cluster.rank(peer.profile)] += late_start;
    }
  }
  for (auto& [rank, sum] : ranks) {
    std::tie(sum.earliest_rank, sum.earliest_by) =
        *std::ranges::max_element(later_than[rank], {}, [](const auto& peer) { return peer.second; });
    for (double* figure : {&sum.late, &sum.late_start, &sum.earliest_by}) *figure /= sum.steps;
    for (double& figure : sum.excess) figure /= sum.steps;
  }
  return ranks;
}

}  // namespace opscope
