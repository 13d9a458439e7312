#pragma once

#include "cli/command.h"

namespace opscope {

// The subcommand for a view, which must outlive it.
Command view_command(const View& view);

}  // namespace opscope
