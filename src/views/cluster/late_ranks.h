#pragma once

#include <string>
#include <vector>

#include "analysis/collectives/lateness.h"
#include "report/report.h"

namespace opscope {

struct LateReason {
  std::string cause;  // "late_start", or one of kArrivalParts.
  std::string why;    // "its step starts 5 ms after the others' ..."
  std::string advice;
  std::string source;  // The user's function, where it is known.
};

LateReason reason_for(const Lateness& lateness);
Table lateness_table(const Cluster& cluster);

// `cluster.late-rank`, where there are too few steps to call a rank a straggler, and yet one causes most of the
// waiting, which is at least `least_share` of a step.
std::vector<Finding> late_rank_findings(const Cluster& cluster, double least_share);

// `cluster.stage-imbalance`, where one pipeline stage computes for `least_share` of a step longer than another.
std::vector<Finding> stage_findings(const Cluster& cluster, double least_share);

}  // namespace opscope
