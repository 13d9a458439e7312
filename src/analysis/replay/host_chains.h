#pragma once

#include <vector>

#include "analysis/replay/step_graph.h"

namespace opscope {

// The nodes of one thread or stream, which are in order of time.
struct Chain {
  TrackId track = 0;
  NodeId first = 0;
  NodeId last = 0;  // One past.

  // The last node at or before that time; kNoNode if there is none. It is quick soon after `near`.
  NodeId node_at(const StepGraph& graph, Nanos time, NodeId near = kNoNode) const;
};

// What the device's part of the graph needs to know of the host's.
struct HostChains {
  std::vector<Chain> threads;  // The main one first.
  std::vector<NodeId> calls;   // The ends of the runtime calls that may have waited for the device.

  // Where a span of a thread starts; kNoNode outside the graph.
  NodeId start_of(const StepGraph& graph, const Spans& spans, SpanId span, NodeId near) const;
};

// Adds the threads' nodes within `window`, the edges between threads, and the steps' ends.
HostChains add_host_chains(const Profile& profile, Interval window, StepGraph& graph);

}  // namespace opscope
