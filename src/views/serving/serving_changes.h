#pragma once

#include "views/common/view.h"

namespace opscope {

// Adds to a comparison of two servers' runs their phases at like batch sizes, and those by family and by layer. Its
// facts go first, since a mean over all steps follows the mix of batches more than the speed.
void add_serving_changes(const Request& request, const Run& base, const Run& now, Report& report);

}  // namespace opscope
