#pragma once

#include <map>
#include <vector>

#include "analysis/scope/scope.h"

namespace opscope {

using NodeId = uint32_t;
inline constexpr NodeId kNoNode = UINT32_MAX;

// What the time between two instants is spent on.
enum class Activity : uint8_t { kStart, kHost, kLoading, kLaunch, kWait, kQueue, kDelay, kDevice };

// An instant on a thread or a stream. It comes StepGraph::lag() after the node before it, at the least. For one that
// starts a thread or a stream, that is its last node in the round before. There are millions, so both are packed.
struct StepNode {
  Nanos time = 0;         // As recorded.
  SpanId span = kNoSpan;  // The innermost, of the stretch that ends here.
  Activity activity : 4 = Activity::kStart;
  uint32_t own_lag : 28 = 0;  // Its place in StepGraph::own_lags from 1, where its lag is not the recorded one.
};

// Another thing that a node must follow.
struct StepEdge {
  NodeId to = 0;
  NodeId from = 0;
  Nanos lag : 56 = 0;
  Activity activity : 4 = Activity::kWait;
  bool is_from_last_round : 1 = false;
};

struct GraphStep {
  TimedStep step;
  NodeId begin = kNoNode;        // On the main thread, where there is one.
  std::vector<NodeId> finishes;  // Its end there, and the last work that it launched on each stream.
};

// Steps as a graph of dependencies. Of all that a node follows, the last to be ready gets the recorded lag and the rest
// only a handover, so waiting is no part of the graph, and arises again when it is replayed.
struct StepGraph {
  std::vector<StepNode> nodes;
  std::vector<StepEdge> edges;  // By `to`.
  std::vector<GraphStep> steps;
  std::map<SpanId, NodeId> collective_ends;  // Each starts at the node before.
  // The job goes on with steps like these, and the host is free to run ahead into them.
  bool repeats = false;
  std::vector<Nanos> own_lags;

  // In place: copying a node that was just written piece by piece stalls the processor.
  void add_node(Nanos time, SpanId span, Activity activity) {
    StepNode& node = nodes.emplace_back();
    node.time = time;
    node.span = span;
    node.activity = activity;
  }
  Nanos lag(NodeId id) const {
    const StepNode& node = nodes[id];
    if (node.own_lag != 0) return own_lags[node.own_lag - 1];
    return node.activity == Activity::kStart ? 0 : node.time - nodes[id - 1].time;
  }
  void set_lag(NodeId id, Nanos own) {
    if (own == lag(id)) return;
    own_lags.push_back(own);
    nodes[id].own_lag = own_lags.size();
  }
  void shorten_lag(NodeId id, Nanos most) { set_lag(id, std::min(lag(id), most)); }
};

// `steps` follow each other in the scope's profile.
std::shared_ptr<const StepGraph> step_graph(const Scope& scope, const std::vector<TimedStep>& steps);

// All of the profile's steps from the first to the last of those that are steady or `wanted`.
std::vector<TimedStep> steps_to_replay(const Scope& scope, const std::vector<TimedStep>& wanted);

}  // namespace opscope
