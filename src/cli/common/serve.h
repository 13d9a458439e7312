#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/command.h"
#include "server/workbench.h"

namespace opscope {

struct ServeOptions {
  std::vector<RunRequest> runs;
  std::string host = "127.0.0.1";
  std::optional<int64_t> port;  // Without it, `usual_port` if that is free and otherwise any.
  int usual_port = 8765;
  std::vector<std::string> allowed_hosts;
  std::string path_prefix;
  bool open_browser = false;
  UserSettings settings;
  std::vector<ViewFile> files;
};

// --port, --host and --allow-host.
std::vector<Option> listening_options(std::string_view port_help);
ServeOptions serve_options_of(const Invocation& invocation);

// Prints the workbench's address and serves it until a signal ends the process. Throws Error if it cannot start.
[[noreturn]] void serve_workbench(const ServeOptions& options, const Console& console);

Command open_command();

}  // namespace opscope
