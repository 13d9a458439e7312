#include "analysis/replay/joint_graph.h"

#include <algorithm>
#include <numeric>

namespace opscope {
namespace {

GraphStep moved(GraphStep step, NodeId offset) {
  if (step.begin != kNoNode) step.begin += offset;
  for (NodeId& node : step.finishes) node += offset;
  return step;
}

void append_graph(const StepGraph& own, StepGraph& all) {
  const auto offset = static_cast<NodeId>(all.nodes.size());
  for (StepNode node : own.nodes) {
    node.own_lag += node.own_lag == 0 ? 0 : all.own_lags.size();
    all.nodes.push_back(node);
  }
  for (StepEdge edge : own.edges) {
    edge.to += offset;
    edge.from += offset;
    all.edges.push_back(edge);
  }
  all.own_lags.insert(all.own_lags.end(), own.own_lags.begin(), own.own_lags.end());
  // A round of the replay looks back to each rank's last step.
  if (!own.steps.empty()) all.steps.push_back(moved(own.steps.back(), offset));
  all.repeats |= own.repeats;
}

// Takes the ranks apart. Returns where each one's collectives end.
std::vector<std::map<SpanId, NodeId>> put_side_by_side(std::vector<RankGraph> ranks, JointGraph& joint) {
  const auto all = std::make_shared<StepGraph>();
  joint.graph = ranks.size() == 1 ? ranks.front().graph : all;
  std::vector<std::map<SpanId, NodeId>> collective_ends;
  for (RankGraph& rank : ranks) {
    const std::shared_ptr<const StepGraph> own = std::move(rank.graph);
    const auto offset = static_cast<NodeId>(all->nodes.size());
    if (own != joint.graph) append_graph(*own, *all);
    joint.ranks.push_back({offset, {}, std::move(rank.shown), joint.ranks.size()});
    for (const GraphStep& step : own->steps) joint.ranks.back().steps.push_back(moved(step, offset));
    for (auto& end : collective_ends.emplace_back(own->collective_ends)) end.second += offset;
    joint.calls.push_back(std::move(rank.calls));
  }
  return collective_ends;
}

}  // namespace

size_t JointGraph::rank_of(NodeId node) const {
  return std::ranges::upper_bound(ranks, node, {}, &Rank::first_node) - ranks.begin() - 1;
}

JointGraph join_graphs(std::vector<RankGraph> ranks) {
  JointGraph joint;
  const std::vector<std::map<SpanId, NodeId>> collective_ends = put_side_by_side(std::move(ranks), joint);
  const auto team_of = [&](size_t rank) {
    while (joint.ranks[rank].team != rank) rank = joint.ranks[rank].team = joint.ranks[joint.ranks[rank].team].team;
    return rank;
  };
  const Matching matching = match_calls(joint.calls);
  joint.calls_in_unknown_groups = matching.calls_in_unknown_groups;
  absl::flat_hash_map<NodeId, Nanos> transfers;
  for (const MatchedCall& call : matching.calls) {
    Rendezvous one;
    for (const CallRef part : call.parts) {
      const RankCall& own = joint.calls[part.profile].calls[part.call];
      const std::map<SpanId, NodeId>& ends = collective_ends[part.profile];
      if (const auto end = ends.find(own.span); end != ends.end())
        one.members.emplace_back(end->second, own.duration - call.transfer);
    }
    if (one.members.size() < 2 || one.members.size() != call.parts.size()) continue;
    for (const auto& member : one.members) transfers[member.first] = call.transfer;
    joint.collectives.push_back(std::move(one));
    for (const CallRef part : call.parts) joint.ranks[team_of(part.profile)].team = team_of(call.last.profile);
  }
  for (size_t rank = 0; rank < joint.ranks.size(); ++rank) joint.ranks[rank].team = team_of(rank);

  for (uint32_t rank = 0; rank < joint.calls.size(); ++rank) {
    const RankCalls& own = joint.calls[rank];
    for (uint32_t index = 0; index < own.calls.size(); ++index) {
      const auto end = collective_ends[rank].find(own.calls[index].span);
      if (end == collective_ends[rank].end()) continue;
      const MatchedCall* matched = matching.find({rank, index});
      const auto transfer = transfers.find(end->second);
      joint.collective_calls.push_back({end->second,
                                        {rank, index},
                                        std::max(matched != nullptr ? matching.groups[matched->group].size : 0,
                                                 own.groups[own.kind_of(own.calls[index]).group].size.value_or(0)),
                                        transfer == transfers.end() ? std::nullopt : std::optional(transfer->second)});
    }
  }
  return joint;
}

RankGraph rank_graph(const Scope& scope, const Selection& selection, const SharedSteps& shared) {
  const std::vector<TimedStep> wanted = scope.counted_steps();
  std::vector<TimedStep> steps = steps_to_replay(scope, wanted);
  if (const auto range = shared.find(scope.profile().capture); range != shared.end() && scope.has_steps()) {
    steps = scope.all_steps();
    std::erase_if(steps, [&](const TimedStep& step) {
      return step.number < range->second.first || step.number > range->second.second;
    });
  }
  RankGraph rank{step_graph(scope, steps), rank_calls(scope.only(steps))};
  if (selection.has_rank(scope.profile().rank)) rank.shown = places_of(wanted, rank.graph->steps);
  return rank;
}

SharedSteps steps_to_share(const std::vector<RankGraph>& ranks, Share share) {
  struct Ranges {
    std::pair<int64_t, int64_t> common, all;
  };
  std::map<int64_t, Ranges> captures;
  for (const RankGraph& rank : ranks) {
    const std::vector<GraphStep>& steps = rank.graph->steps;
    if (steps.empty() || !steps.front().step.number || rank.calls.calls.empty()) continue;
    const std::pair own(*steps.front().step.number, *steps.back().step.number);
    Ranges& ranges = captures.try_emplace(rank.calls.capture, Ranges{own, own}).first->second;
    ranges = {{std::max(ranges.common.first, own.first), std::min(ranges.common.second, own.second)},
              {std::min(ranges.all.first, own.first), std::max(ranges.all.second, own.second)}};
  }
  SharedSteps shared;
  for (const auto& [capture, ranges] : captures) {
    if (ranges.common == ranges.all || ranges.common.first > ranges.common.second) continue;
    shared[capture] = share == Share::kSteadyOnAll ? ranges.common : ranges.all;
  }
  return shared;
}

}  // namespace opscope
