#pragma once

#include <string>
#include <vector>

#include "cli/console.h"

namespace opscope {

// The whole program: arguments, without its own name, in; exit status out.
int run_cli(std::vector<std::string> arguments, const Console& console);

}  // namespace opscope
