#pragma once

#include <absl/container/flat_hash_map.h>

#include <bit>
#include <optional>
#include <vector>

#include "analysis/replay/change.h"
#include "analysis/replay/step_graph.h"

namespace opscope {

// The lags of a graph under a change.
struct Lags {
  UnfilledVector<float> nodes;  // Fractions of the recorded ones.
  std::vector<float> edges;     // Likewise; below 0 for an edge that is gone.
};
Lags lags_under(const Change& change, const StepGraph& graph, const Profile& profile);

// The members of a collective: the end of each one's call, and how long it waited for the last.
struct Rendezvous {
  std::vector<std::pair<NodeId, Nanos>> members;
};

// The nodes that wait for others, or whose times are asked for later. Most only follow the one before them, so a
// replay keeps the times of these alone.
class KeptNodes {
 public:
  explicit KeptNodes(size_t nodes) : words_(nodes / 64 + 1) {}

  void add(NodeId id) { words_[id / 64].bits |= uint64_t{1} << id % 64; }
  void count();  // After the last add().

  size_t size() const { return size_; }
  bool contains(NodeId id) const { return (words_[id / 64].bits >> id % 64 & 1) != 0; }
  // How many come before it.
  size_t place_of(NodeId id) const {
    return words_[id / 64].before + std::popcount(words_[id / 64].bits & ((uint64_t{1} << id % 64) - 1));
  }
  template <typename Take>
  void for_each(NodeId first, NodeId last, Take take) const {
    for (NodeId id = first; id < last; ++id) {
      const uint64_t rest = words_[id / 64].bits >> id % 64;
      id = rest == 0 ? id | 63 : id + std::countr_zero(rest);
      if (rest != 0 && id < last) take(id);
    }
  }

 private:
  struct Word {
    uint64_t bits = 0;
    size_t before = 0;
  };
  std::vector<Word> words_;
  size_t size_ = 0;
};

// When the kept nodes would happen in the last round. It must not outlive its schedule.
struct NodeTimes {
  const KeptNodes& kept;
  std::vector<Nanos> of_kept;
  // In the round before, for the few nodes that the next round looks back to. Empty after a single round.
  absl::flat_hash_map<NodeId, Nanos> before;

  Nanos at(NodeId id) const { return of_kept[kept.place_of(id)]; }
};

// Steps that repeat are replayed round after round from an empty queue, until the host's lead has settled. The last
// round then has the job's period, whatever backlog the recording began with.
int rounds_for(const StepGraph& graph, size_t steps);

// Replays a graph, which must outlive it.
class Schedule {
 public:
  // `timed` are the steps that step_times() will be asked about.
  Schedule(const StepGraph& graph, int rounds, const std::vector<GraphStep>& timed,
           std::vector<Rendezvous> collectives = {});

  // With `by_median`, a collective starts when its median member arrives, as if the later ones had kept up.
  NodeTimes times(const Lags& lags, bool by_median = false) const;

 private:
  struct Member {
    size_t collective = 0;
    Nanos waited = 0;
  };

  // Nodes of one thread or stream that are replayed in one go.
  struct Stretch {
    NodeId first = 0;
    NodeId last = 0;
    uint32_t first_edge = 0;
  };

  void choose_kept(const std::vector<GraphStep>& timed);
  size_t first_edge_to(NodeId node, size_t near = 0) const;
  void find_order();
  Nanos emptied_at(NodeId stream) const;
  void play_round(const Lags& lags, bool by_median, NodeTimes& times) const;
  Nanos collective_end(NodeId end, Member own, const NodeTimes& times, float fraction, bool by_median,
                       std::optional<Nanos>& shift) const;

  const StepGraph& graph_;
  int rounds_;
  std::vector<NodeId> starts_;  // Of the threads and streams, and one past the last node.
  std::vector<Rendezvous> collectives_;
  absl::flat_hash_map<NodeId, Member> collective_of_;
  std::vector<NodeId> looked_back_to_;
  std::vector<Stretch> order_;  // Each after all that it depends on.
  bool has_cycle_ = false;      // Then some stretch comes before a node that it needs.
  KeptNodes kept_;
};

// The time of each step in the last round, from completion to completion.
std::vector<Nanos> step_times(const std::vector<GraphStep>& steps, const NodeTimes& times);

// Where those of `wanted` that were replayed are among `steps`. Both are in order.
std::vector<size_t> places_of(const std::vector<TimedStep>& wanted, const std::vector<GraphStep>& steps);

}  // namespace opscope
