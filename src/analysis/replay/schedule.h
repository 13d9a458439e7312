#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "analysis/replay/change.h"
#include "analysis/replay/step_graph.h"

namespace opscope {

// The lags of a graph under a change.
struct Lags {
  std::vector<float> nodes;  // Fractions of the recorded ones.
  std::vector<float> edges;  // Likewise; below 0 for an edge that is gone.
};
Lags lags_under(const Change& change, const StepGraph& graph, const Profile& profile);

// The members of a collective: the end of each one's call, and how long it waited for the last.
struct Rendezvous {
  std::vector<std::pair<NodeId, Nanos>> members;
};

// When each node would happen in the last round.
struct NodeTimes {
  std::vector<Nanos> last;
  // In the round before, for the few nodes that the next round looks back to. Empty after a single round.
  absl::flat_hash_map<NodeId, Nanos> before;
};

// Steps that repeat are replayed round after round from an empty queue, until the host's lead has settled. The last
// round then has the job's period, whatever backlog the recording began with.
int rounds_for(const StepGraph& graph, size_t steps);

// Replays a graph, which must outlive it.
class Schedule {
 public:
  Schedule(const StepGraph& graph, int rounds, std::vector<Rendezvous> collectives = {});

  // With `by_median`, a collective starts when its median member arrives, as if the later ones had kept up.
  NodeTimes times(const Lags& lags, bool by_median = false) const;

 private:
  struct Member {
    size_t collective = 0;
    Nanos waited = 0;
  };

  size_t first_edge_to(NodeId node, size_t near = 0) const;
  void find_order();
  Nanos emptied_at(NodeId stream) const;
  void play_round(const Lags& lags, bool by_median, NodeTimes& all) const;
  Nanos collective_end(NodeId end, Member own, const std::vector<Nanos>& times, float fraction, bool by_median,
                       std::optional<Nanos>& shift) const;

  const StepGraph& graph_;
  int rounds_;
  std::vector<NodeId> starts_;  // Of the threads and streams, and one past the last node.
  std::vector<Rendezvous> collectives_;
  absl::flat_hash_map<NodeId, Member> collective_of_;
  std::vector<NodeId> looked_back_to_;
  std::vector<std::pair<NodeId, NodeId>> order_;  // Stretches of nodes, each after all that it depends on.
};

// The time of each step in the last round, from completion to completion.
std::vector<Nanos> step_times(const std::vector<GraphStep>& steps, const NodeTimes& times);

// Where those of `wanted` that were replayed are among `steps`. Both are in order.
std::vector<size_t> places_of(const std::vector<TimedStep>& wanted, const std::vector<GraphStep>& steps);

}  // namespace opscope
