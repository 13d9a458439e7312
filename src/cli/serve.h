#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"

namespace opscope {

struct RunToServe {
  std::string path;
  std::string name;  // The path's last part if empty.
};

struct ServeOptions {
  std::vector<RunToServe> runs;
  std::string host = "127.0.0.1";
  std::optional<int64_t> port;  // Without it, `usual_port` if that is free and otherwise any.
  int usual_port = 8765;
  std::vector<std::string> allowed_hosts;
  bool open_browser = false;
};

// Prints the workbench's address and serves it until a signal ends the process. Throws Error if it cannot start.
[[noreturn]] void serve_workbench(const ServeOptions& options, const Console& console);

Command open_command();

}  // namespace opscope
