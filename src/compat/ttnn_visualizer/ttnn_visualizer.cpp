#include "compat/ttnn_visualizer/ttnn_visualizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/numbers.h"
#include "cli/common/serve.h"
#include "compat/ttnn_visualizer/daemon.h"

namespace opscope {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// As in the original, a flag comes before the environment.
Invocation with_address(Invocation call) {
  if (call.text("host").empty()) {
    call.options["host"] = call.flag("server") ? "0.0.0.0" : variable("HOST");
    if (call.text("host").empty()) call.options["host"] = ServeOptions().host;
  }
  if (const std::string port = variable("PORT"); call.text("port").empty() && !port.empty()) {
    if (!parse_integer(port)) throw Error(fmt::format("the variable PORT takes a whole number, not '{}'", port));
    call.options["port"] = port;
  }
  return call;
}

int serve_ttnn_reports(const Invocation& call) {
  constexpr int kVisualizerPort = 8000;
  ServeOptions options = serve_options_of(with_address(call));
  options.path_prefix = variable("BASE_PATH");
  options.usual_port = kVisualizerPort;
  options.open_browser = !call.flag("server") && !call.flag("daemon");
  std::vector<std::string> paths;
  for (const std::string& path : {call.text("profiler-path"), call.text("performance-path")}) {
    if (!path.empty()) paths.push_back(path);
  }
  if (!paths.empty()) options.runs.push_back({paths.front(), "", paths});
  std::string root = call.text("tt-metal-home");
  if (root.empty() && paths.empty()) root = variable("TT_METAL_HOME");
  for (const char* folder : {"/generated/ttnn/reports", "/generated/profiler/reports"}) {
    std::error_code absent;
    if (root.empty()) break;
    for (const auto& report : std::filesystem::directory_iterator(root + folder, absent))
      options.runs.push_back({report.path()});
  }
  if (call.flag("daemon")) return serve_as_daemon(options, call.console);
  serve_workbench(options, call.console);
}

}  // namespace

void add_ttnn_visualizer(std::vector<Command>& commands) {
  Command command{.name = "ttnn-visualizer",
                  .description = "Serve TT-NN reports, with ttnn-visualizer's flags",
                  .fewest_operands = 0,
                  .most_operands = 0,
                  .options = listening_options("Listen on this port (default: $PORT, or 8000 if free)"),
                  .run = serve_ttnn_reports,
                  .respell = [](std::vector<std::string> arguments) {
                    std::ranges::replace(arguments, std::string("-d"), std::string("--daemon"));
                    return arguments;
                  }};
  *std::ranges::find(command.options, "host", &Option::name) = {
      "host", OptionType::kText, "Listen on this address (default: $HOST, or 127.0.0.1)"};
  command.options.insert(
      command.options.end(),
      {{"profiler-path", OptionType::kText, "A memory report"},
       {"performance-path", OptionType::kText, "A performance report, to link with it"},
       {"tt-metal-home", OptionType::kText, "Serve every report under its generated folder; by default $TT_METAL_HOME"},
       {"server", OptionType::kFlag, "Listen on every address, and open no browser"},
       {"daemon", OptionType::kFlag, "Go on serving in the background, and open no browser; also -d"}});
  command.examples = {"--profiler-path ttnn-report/"};
  commands.push_back(std::move(command));
}

}  // namespace opscope
