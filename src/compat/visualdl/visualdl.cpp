#include "compat/visualdl/visualdl.h"

#include <algorithm>
#include <filesystem>

#include "cli/common/serve.h"
#include "cli/common/shared_options.h"
#include "load/find_runs.h"

namespace opscope {
namespace {

constexpr int kVisualDlPort = 8040;

// VisualDL's short and older flags become long ones, and its lists become operands or are dropped.
std::vector<std::string> respell_visualdl(std::vector<std::string> arguments) {
  static const std::map<std::string, std::string> kLongForms = {
      {"-p", "--port"},        {"-t", "--host"},     {"-L", "--language"},
      {"-P", "--public-path"}, {"-A", "--api-only"}, {"--cache_timeout", "--cache-timeout"}};
  std::vector<std::string> respelt;
  bool in_tabs = false;
  for (std::string& argument : arguments) {
    const bool is_flag = argument.starts_with('-');
    if (is_flag) in_tabs = argument.starts_with("--component_tabs");
    const bool is_verbose = argument.starts_with("-v") && argument.find_first_not_of('v', 1) == argument.npos;
    if (is_flag && (in_tabs || is_verbose)) respelt.emplace_back(in_tabs ? "--component_tabs" : "--verbose");
    if (in_tabs || is_verbose || argument == "--logdir") continue;
    if (argument.starts_with("--logdir=")) argument.erase(0, argument.find('=') + 1);
    respelt.push_back(kLongForms.contains(argument) ? kLongForms.at(argument) : argument);
  }
  return respelt;
}

int serve_log_folders(const Invocation& invocation) {
  if (invocation.flag("version")) {
    invocation.console.out("opscope " OPSCOPE_VERSION ", in place of VisualDL\n");
    return kExitDone;
  }
  ServeOptions options = serve_options_of(invocation);
  options.usual_port = kVisualDlPort;
  options.path_prefix = invocation.text("public-path");
  for (const std::string& folder : invocation.operands) {
    for (FoundRun& found : find_runs(folder)) {
      const std::string name = std::filesystem::path(found.place).lexically_normal();
      options.runs.push_back({found.place, name == "." ? "" : name, std::move(found.paths)});
    }
  }
  if (!invocation.text("model").empty()) options.runs.push_back({invocation.text("model")});
  serve_workbench(options, invocation.console);
}

}  // namespace

void add_visualdl(std::vector<Command>& commands) {
  constexpr std::string_view kIgnored = "Accepted and ignored";
  Command command{.name = "visualdl",
                  .description = "Serve every run below a folder, with VisualDL's flags",
                  .operands = "--logdir DIR...",
                  .fewest_operands = 0,
                  .options = listening_options("Listen on this port (default: 8040 if free)"),
                  .run = serve_log_folders,
                  .respell = respell_visualdl};
  command.options.insert(command.options.end(),
                         {{"public-path", OptionType::kText, "Serve under this path, as /app"},
                          {"model", OptionType::kText, "Open this model file too"},
                          {"version", OptionType::kFlag, "Print the version"},
                          {"cache-timeout", OptionType::kNumber, kIgnored},
                          {"language", OptionType::kText, kIgnored},
                          {"product", OptionType::kText, kIgnored},
                          {"theme", OptionType::kChoice, kIgnored, {"light", "dark"}},
                          {"api-only", OptionType::kFlag, kIgnored},
                          {"disable-telemetry", OptionType::kFlag, "Accepted; opscope sends none"},
                          {"component_tabs", OptionType::kFlag, "Accepted, with its list, and ignored"},
                          {"verbose", OptionType::kFlag, kIgnored}});
  command.examples = {"--logdir run/"};
  report_unused_flags(command);
  commands.push_back(std::move(command));
}

}  // namespace opscope
