#pragma once

#include <string>
#include <vector>

#include "base/team.h"
#include "cli/common/console.h"

namespace opscope {

struct Command;

// The whole program: arguments, without its own name, in; exit status out. In a team, only the first process
// runs a command that cannot be shared.
int run_cli(std::vector<std::string> arguments, const Console& console, Team* team = nullptr,
            const Command* extra = nullptr);

}  // namespace opscope
