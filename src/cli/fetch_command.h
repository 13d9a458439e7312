#pragma once

#include "cli/command.h"

namespace opscope {

Command fetch_command();

}  // namespace opscope
