#pragma once

#include "cli/command.h"

namespace opscope {

Command tt_perf_report_command();
Command ttnn_visualizer_command();

}  // namespace opscope
