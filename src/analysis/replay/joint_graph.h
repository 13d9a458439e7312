#pragma once

#include <vector>

#include "analysis/collectives/matching.h"
#include "analysis/replay/schedule.h"

namespace opscope {

// One profile's steps, ready to be replayed without the profile.
struct RankGraph {
  std::shared_ptr<const StepGraph> graph;
  RankCalls calls;
  std::vector<size_t> shown;  // The selected steps that count, as indices into the graph's.
};

// The graphs of all ranks side by side, joined at their collectives.
struct JointGraph {
  struct Rank {
    NodeId first_node = 0;
    std::vector<GraphStep> steps;
    std::vector<size_t> shown;
    size_t team = 0;  // Ranks that collectives keep in lock step have the same.
  };

  // One rank's part in a collective.
  struct Call {
    NodeId end = 0;
    CallRef part;
    int64_t members = 0;            // 0 if unknown.
    std::optional<Nanos> transfer;  // Without the wait for other members, where their profiles tell.
  };

  std::shared_ptr<const StepGraph> graph;  // For steps, see each rank's own.
  std::vector<Rank> ranks;
  std::vector<RankCalls> calls;  // As `ranks`.
  std::vector<Rendezvous> collectives;
  std::vector<Call> collective_calls;
  int64_t calls_in_unknown_groups = 0;  // They keep their recorded durations.

  size_t rank_of(NodeId node) const;
};

// Joins the ranks' graphs at their collectives.
JointGraph join_graphs(std::vector<RankGraph> ranks);

// The first and the last step that all ranks of a capture are to replay, by capture.
using SharedSteps = std::map<int64_t, std::pair<int64_t, int64_t>>;

RankGraph rank_graph(const Scope& scope, const Selection& selection, const SharedSteps& shared);
// Where ranks disagree on which steps are steady.
enum class Share : uint8_t {
  kSteadyOnAll,  // For a replay, which repeats them.
  kSteadyOnAny,  // For what must cover each rank's own mean.
};
// Empty if the ranks agree already.
SharedSteps steps_to_share(const std::vector<RankGraph>& ranks, Share share);

}  // namespace opscope
