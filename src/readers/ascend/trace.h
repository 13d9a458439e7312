#pragma once

#include "readers/ascend/capture.h"
#include "readers/common/format.h"

namespace opscope::ascend {

// trace_view.json, msprof_*.json and the timelines of 2023.
void read_trace(const InputFile& file, const ReadOptions& options, Capture& capture);

}  // namespace opscope::ascend
