#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "analysis/replay/joint_graph.h"

namespace opscope {

// The time of a collective on a ring: a latency for each hop, and the bytes that a link carries over its bandwidth.
struct NetworkModel {
  double hop_latency = 0;  // Nanoseconds.
  double nanos_per_byte = 0;
  int64_t members = 0;  // Of the collectives that it was fitted to.
  int64_t sizes = 0;    // How many different ones they had. One does not tell latency from bandwidth.
  double misfit = 0;    // The fit's error, as a share of the transfers' time.

  // With `as_tree`, the hops grow with the logarithm of the members beyond those that were recorded.
  double time(const CallKind& kind, double of_members, bool as_tree = false) const;
};

// Throws Error unless the job is data-parallel, and its collectives have sizes.
NetworkModel fit_network(const JointGraph& joint);

// Makes each transfer take that fraction of its time, and leaves waits alone. Where the other members' profiles are
// missing, the shortest call of a kind is taken as its transfer. Returns how many calls that was assumed for.
int64_t scale_transfers(const JointGraph& joint, const std::function<double(const CallKind&)>& fraction, Lags& lags);

}  // namespace opscope
