#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/team.h"
#include "cli/common/console.h"
#include "views/common/view_file.h"

namespace opscope {

inline constexpr int kExitDone = 0;
inline constexpr int kExitGateTripped = 1;
inline constexpr int kExitFailed = 2;

// A command line after parsing. Options are checked, and have their fallbacks; a flag that is given is "true".
struct Invocation {
  std::vector<std::string> operands;
  std::map<std::string, std::string, std::less<>> options;
  const Console& console;
  Team* team = nullptr;  // Set for a shareable command that several processes run.
  UserSettings settings;
  std::vector<ViewFile> files;  // Of all commands.

  std::string text(std::string_view option) const {
    const auto found = options.find(option);
    return found == options.end() ? "" : found->second;
  }
  bool flag(std::string_view option) const { return text(option) == "true"; }
};

struct Command {
  std::string_view name;  // It may be several words: "capture qnn".
  std::string_view description;
  std::string operands;  // As help shows them: "PATH...".
  size_t fewest_operands = 1;
  size_t most_operands = SIZE_MAX;
  std::vector<Option> options;
  std::function<int(const Invocation&)> run;  // Returns the exit status, or throws Error.
  // Optional. Turns another tool's way of writing the arguments into ours, before they are parsed.
  std::vector<std::string> (*respell)(std::vector<std::string>) = nullptr;
  bool is_default = false;  // The last word of its name may be left out.
  bool is_shareable = false;
  std::string_view heading;           // Help lists it under this.
  std::vector<std::string> examples;  // Arguments, for help and the manual page.
  std::vector<ViewFile> files;        // What the workbench offers of its output, beyond the usual formats.
};

// The command of that name, which must be in the list.
inline Command& command_named(std::vector<Command>& commands, std::string_view name) {
  return *std::ranges::find(commands, name, &Command::name);
}

}  // namespace opscope
