#pragma once

#include "cli/command.h"

namespace opscope {

Command msprof_compare_command();

}  // namespace opscope
