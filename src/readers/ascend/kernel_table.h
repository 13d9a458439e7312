#pragma once

#include "readers/ascend/capture.h"
#include "readers/common/format.h"

namespace opscope::ascend {

// kernel_details.csv or op_summary_*.csv. Adds to `kernels`, for join_kernel_rows().
void read_kernel_table(const InputFile& file, Progress* progress, Capture& capture, std::vector<Task>& kernels);

// task_time_*.csv, which has every task but no more than its name, type and time.
void read_task_table(const InputFile& file, Progress* progress, Capture& capture);

}  // namespace opscope::ascend
