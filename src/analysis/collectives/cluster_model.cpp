#include "analysis/collectives/cluster_model.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/collectives.h"

namespace opscope {
namespace {

// Ranks that pass activations to each other form a pipeline, and a rank's stage is its place in it.
std::vector<int64_t> find_stages(const Cluster& cluster) {
  std::map<int64_t, int64_t> leaders;
  const auto leader_of = [&](int64_t rank) {
    for (leaders.try_emplace(rank, rank); leaders[rank] != rank;) rank = leaders[rank] = leaders[leaders[rank]];
    return rank;
  };
  const auto connect = [&](int64_t a, int64_t b) {
    const int64_t leader = leader_of(a);
    leaders[leader_of(b)] = leader;
  };
  for (const MatchedGroup& group : cluster.matching.groups) {
    for (const int64_t rank :
         group_purpose(group.role) == GroupPurpose::kPipeline ? group.members.ranks() : std::vector<int64_t>())
      connect(group.members.stretches.front().first, rank);
  }
  const bool has_roles = !leaders.empty();
  for (const MatchedCall& call : cluster.matching.calls) {
    const std::string& role = cluster.matching.groups[call.group].role;
    if (!has_roles && call.is_point_to_point && group_purpose(role) != GroupPurpose::kContext)
      connect(cluster.rank(call.parts.front().profile), cluster.rank(call.parts.back().profile));
  }
  std::map<int64_t, int64_t> lengths, places;
  for (const auto& entry : leaders) places[entry.first] = lengths[leader_of(entry.first)]++;
  std::vector<int64_t> stages;
  for (uint32_t profile = 0; profile < cluster.digests.size(); ++profile) {
    const RankDigest& digest = cluster.digests[profile];
    const int64_t rank = cluster.rank(profile);
    const bool by_sizes = !has_roles && digest.pipeline_size > 1 && digest.world_size >= digest.pipeline_size;
    stages.push_back(by_sizes ? rank / (*digest.world_size / digest.pipeline_size) : places[rank]);
  }
  return stages;
}

}  // namespace

Cluster::Cluster(std::vector<RankDigest> all) : digests(std::move(all)) {
  for (RankDigest& digest : digests) calls.push_back(std::move(digest.calls));
  matching = match_calls(calls);
  stages = find_stages(*this);
}

bool Cluster::has_steps() const {
  return std::ranges::any_of(calls,
                             [](const RankCalls& one) { return !one.steps.empty() && one.steps.front().number; });
}

bool Cluster::is_within_a_stage(const MatchedGroup& group) const {
  return std::ranges::all_of(group.profiles,
                             [&](uint32_t profile) { return stages[profile] == stages[group.profiles.front()]; });
}

std::string group_label(const MatchedGroup& group) {
  return std::string(trim(group.role + " " + group.members.text()));
}

}  // namespace opscope
