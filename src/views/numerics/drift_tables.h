#pragma once

#include <string_view>

#include "report/report.h"
#include "views/numerics/comparison.h"

namespace opscope {

// The largest difference in each step's forward and backward pass.
Table step_drift_table(const Comparison& comparison, std::string_view log);

// The same for each layer, in the order in which they first run.
Table layer_drift_table(const Comparison& comparison, std::string_view log);
Chart layer_drift_chart();

}  // namespace opscope
