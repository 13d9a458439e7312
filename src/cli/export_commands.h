#pragma once

#include "cli/command.h"

namespace opscope {

Command report_command();
Command export_command();

}  // namespace opscope
