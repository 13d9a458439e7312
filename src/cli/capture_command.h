#pragma once

#include "cli/command.h"

namespace opscope {

Command capture_qnn_command();

}  // namespace opscope
