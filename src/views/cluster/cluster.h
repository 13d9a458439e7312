#pragma once

#include "views/common/view.h"

namespace opscope {

View cluster_view();

// The defaults of the cluster's findings, which the rules of advice share.
inline constexpr double kStragglerShare = 0.01, kExpertShare = 0.1, kSlowLinkShare = 0.5, kStallFactor = 3,
                        kLateShare = 0.1, kStageShare = 0.05;

}  // namespace opscope
