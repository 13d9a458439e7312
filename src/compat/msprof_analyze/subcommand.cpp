#include "compat/msprof_analyze/subcommand.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <ctime>
#include <filesystem>

#include "base/error.h"
#include "base/output_file.h"
#include "cli/common/shared_options.h"

namespace opscope {

std::vector<std::string> respell_msprof(std::vector<std::string> arguments) {
  static const std::map<std::string, std::string> kLongForms = {{"-d", "--profiling_path"},
                                                                {"-o", "--output_path"},
                                                                {"-bp", "--benchmark_profiling_path"},
                                                                {"-m", "--mode"},
                                                                {"-cv", "--cann_version"},
                                                                {"-tv", "--torch_version"},
                                                                {"-pt", "--profiling_type"},
                                                                {"-l", "--language"},
                                                                {"-H", "--help"},
                                                                {"-V", "--version"},
                                                                {"-v", "--version"}};
  for (std::string& argument : arguments) {
    const std::string flag = argument.substr(0, argument.find('='));
    if (kLongForms.contains(flag)) argument.replace(0, flag.size(), kLongForms.at(flag));
  }
  return arguments;
}

Command msprof_command(std::string_view name, std::string_view description, std::string example,
                       const std::vector<Option>& options, const std::function<AgentReply(const Invocation&)>& run) {
  Command command{.name = name,
                  .description = description,
                  .operands = "-d PATH",
                  .fewest_operands = 0,
                  .most_operands = 0,
                  .options = {{"profiling_path", OptionType::kText, "The profile to read; also -d"},
                              {"output_path", OptionType::kText, "The folder to write into; also -o"}},
                  .respell = respell_msprof,
                  .examples = {std::move(example)}};
  command.options.insert(command.options.end(), options.begin(), options.end());
  command.options.insert(command.options.end(),
                         {{"force", OptionType::kFlag, "Accepted; opscope refuses no file for its owner or size"},
                          {"debug", OptionType::kFlag, "Accepted and ignored"},
                          {"agent", OptionType::kFlag, "Print only JSON: what was written, or why not"},
                          {"version", OptionType::kFlag, "Print the version; also -V"},
                          recording_option(),
                          {"threads", OptionType::kInteger, "Use this many threads, not one for each core"}});
  command.run = [all = command.options, run](const Invocation& call) {
    const auto run_with_notes = [&](const Invocation& given) {
      report_unused_flags(all, given);
      return run(given);
    };
    if (call.flag("version")) {
      call.console.out("opscope " OPSCOPE_VERSION ", in place of msprof-analyze\n");
    } else if (call.flag("agent")) {
      return answer_agent(call, run_with_notes);
    } else {
      run_with_notes(call);
    }
    return kExitDone;
  };
  return command;
}

std::string required_flag(const Invocation& invocation, std::string_view option) {
  std::string value = invocation.text(option);
  if (value.empty()) throw Error(fmt::format("--{} is required", option));
  return value;
}

std::string msprof_timestamp() { return fmt::format("{:%Y%m%d%H%M%S}", fmt::localtime(std::time(nullptr))); }

std::vector<std::string> write_msprof_files(const Invocation& invocation,
                                            const std::vector<std::pair<std::string, std::string>>& bytes_by_name) {
  const std::filesystem::path folder = invocation.text("output_path").empty() ? "." : invocation.text("output_path");
  OutputFiles files;
  for (const auto& [name, bytes] : bytes_by_name) files.write(folder / name, bytes);
  std::vector<std::string> paths = files.commit();
  print_written(paths, invocation.console);
  return paths;
}

}  // namespace opscope
