#pragma once

#include "views/common/view.h"

namespace opscope {

// What the profiler itself advises for the kernels that it measured, the most promising first.
Table profiler_advice_table(const Profile& profile);
std::vector<Finding> profiler_findings(const Table& advice, size_t most);

View counters_view();

}  // namespace opscope
