#pragma once

#include <map>

#include "analysis/collectives/cluster_model.h"

namespace opscope {

// Why a rank came last, at the collective of each steady step where it kept the others waiting longest. Figures are
// means over those steps and over its peers, and `late` = `late_start` + the sum of `excess`.
struct Lateness {
  int64_t steps = 0;
  double late = 0;
  double late_start = 0;                              // How much later its step began.
  std::array<double, kArrivalParts.size()> excess{};  // How much longer it spent on each, up to that collective.
  // The peer whose step began earliest, and by how much.
  int64_t earliest_rank = 0;
  double earliest_by = 0;
};

// By rank, for those that ever came last. It needs no shared clock: the waits tell who arrived when.
std::map<int64_t, Lateness> lateness_by_rank(const Cluster& cluster);

}  // namespace opscope
