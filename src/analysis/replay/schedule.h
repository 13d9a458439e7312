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

// When each node would happen. The graph must outlive it.
class Schedule {
 public:
  explicit Schedule(const StepGraph& graph, std::vector<Rendezvous> collectives = {});

  // With `by_median`, a collective starts when its median member arrives, as if the later ones had kept up.
  std::vector<Nanos> times(const Lags& lags, bool by_median = false) const;

 private:
  void find_order();
  Nanos collective_end(NodeId end, const Rendezvous& collective, const std::vector<Nanos>& times, float fraction,
                       bool by_median, std::optional<Nanos>& shift) const;

  const StepGraph& graph_;
  std::vector<Rendezvous> collectives_;
  absl::flat_hash_map<NodeId, size_t> collective_of_;
  std::vector<uint32_t> first_edge_;              // By node, and one more.
  std::vector<std::pair<NodeId, NodeId>> order_;  // Stretches of nodes, each after all that it depends on.
};

struct StepTimes {
  std::optional<int64_t> number;
  Nanos measured = 0;
  Nanos replayed = 0;
  Nanos predicted = 0;
};

// A step saves what its finish gains beyond what the step before gained. So where the host runs ahead of the device, a
// faster host saves nothing.
std::vector<StepTimes> step_times(const std::vector<GraphStep>& steps, const std::vector<Nanos>& unchanged,
                                  const std::vector<Nanos>& changed);

}  // namespace opscope
