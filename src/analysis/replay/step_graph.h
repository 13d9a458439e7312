#pragma once

#include <map>
#include <vector>

#include "model/profile.h"

namespace opscope {

using NodeId = uint32_t;
inline constexpr NodeId kNoNode = UINT32_MAX;

// What the time between two instants is spent on.
enum class Activity : uint8_t { kStart, kHost, kLoading, kLaunch, kWait, kDelay, kDevice };

// An instant on a thread or a stream. Unless it starts one, it comes `lag` after the node before it, at the least.
struct StepNode {
  Nanos time = 0;  // As recorded.
  Nanos lag = 0;
  SpanId span = kNoSpan;  // The innermost, of the stretch that ends here.
  Activity activity = Activity::kStart;
};

// Another thing that a node must follow.
struct StepEdge {
  NodeId to = 0;
  NodeId from = 0;
  Nanos lag = 0;
  Activity activity = Activity::kWait;
};

struct GraphStep {
  Step step;
  NodeId begin = kNoNode;  // On the main thread, where there is one.
  NodeId end = kNoNode;
  std::vector<NodeId> finishes;  // That end, and the last work that the step launched on each stream.
};

// Steps as a graph of dependencies. Of all that a node follows, the last to be ready gets the recorded lag and the rest
// only a handover, so waiting is no part of the graph, and arises again when it is replayed.
struct StepGraph {
  std::vector<StepNode> nodes;
  std::vector<StepEdge> edges;  // By `to`.
  std::vector<GraphStep> steps;
  std::map<SpanId, NodeId> collective_ends;  // Each starts at the node before.
};

// `steps` are by start; any between them are replayed too.
StepGraph build_step_graph(const Profile& profile, const std::vector<Step>& steps);

}  // namespace opscope
