#include "analysis/views/views.h"
#include "cli/command.h"
#include "cli/view_command.h"

namespace opscope {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  for (const View& view : all_views()) commands.push_back(view_command(view));
  return commands;
}

}  // namespace opscope
