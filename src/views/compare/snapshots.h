#pragma once

#include "views/common/view.h"
#include "views/compare/gates.h"

namespace opscope {

// Memory snapshots hold no times to compare, so this compares their peaks, by the user's functions. Nothing unless the
// first and the last run are both snapshots.
std::optional<Report> compare_snapshots(const Request& request, const std::vector<Gate>& gates);

}  // namespace opscope
