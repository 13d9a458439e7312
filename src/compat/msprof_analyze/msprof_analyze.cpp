#include "compat/msprof_analyze/msprof_analyze.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "compat/msprof_analyze/advisor_commands.h"
#include "compat/msprof_analyze/cluster_commands.h"
#include "compat/msprof_analyze/compare_command.h"
#include "compat/msprof_analyze/subcommand.h"

namespace opscope {
namespace {

int print_completion_line(const Invocation& call) {
  static const std::map<std::string, std::string_view> kLines = {
      {"bash", R"sh(eval "$(opscope completion bash)")sh"},
      {"zsh", R"sh(_opscope() { eval "$(opscope completion zsh)"; }; compdef _opscope opscope)sh"},
      {"fish", "opscope completion fish | source"}};
  const auto line = kLines.find(call.operands.empty() ? "bash" : lower(call.operands.front()));
  if (line == kLines.end())
    throw Error(fmt::format("there are completions for Bash, Zsh and Fish, not for '{}'", call.operands.front()));
  call.console.out(
      fmt::format("# Run this in your shell, or add it to the shell's start-up file.\n{}\n", line->second));
  return kExitDone;
}

}  // namespace

void add_msprof_analyze(std::vector<Command>& commands) {
  add_recipe_options(command_named(commands, "cluster"));
  commands.push_back(msprof_cluster_command());
  commands.push_back(msprof_compare_command());
  for (Command& command : msprof_advisor_commands()) commands.push_back(std::move(command));
  commands.push_back({.name = "msprof-analyze auto-completion",
                      .description = "The line that turns on completion in a shell",
                      .operands = "[Bash|Zsh|Fish]",
                      .fewest_operands = 0,
                      .most_operands = 1,
                      .run = print_completion_line,
                      .respell = respell_msprof,
                      .examples = {"Bash"}});
}

}  // namespace opscope
