#pragma once

#include <vector>

#include "analysis/cluster/cluster_model.h"
#include "report/report.h"

namespace opscope {

// `cluster.missing-rank` for members without a profile, and `cluster.stopped-rank` for those that never enter a
// collective that the others did, nor any after it. `selected` are the ranks that the user asked for, if any.
std::vector<Finding> absentee_findings(const Cluster& cluster, const std::vector<int64_t>& selected);

}  // namespace opscope
