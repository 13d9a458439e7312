#pragma once

#include "cli/command.h"

namespace opscope {

Command sql_command();

}  // namespace opscope
