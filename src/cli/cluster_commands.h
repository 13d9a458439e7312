#pragma once

#include "analysis/common/view.h"
#include "cli/command.h"

namespace opscope {

// The view's command, with --recipe.
Command cluster_command(const View& view);
Command msprof_cluster_command();

}  // namespace opscope
