#include "cli/cli.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/command_lookup.h"
#include "cli/commands.h"
#include "cli/usage_examples.h"
#include "cli/user_settings.h"

namespace opscope {
namespace {

constexpr int64_t kMostThreads = 1024;

std::string overall_help(const std::vector<Command>& commands) {
  const std::string help =
      "opscope tells why a model is slow, out of memory, hung or numerically wrong.\n\n"
      "Usage: opscope PATH               the summary of a profile, a folder, an archive, or - for standard input\n"
      "       opscope COMMAND --help     a command's arguments and options\n"
      "       opscope --version\n";
  return help + list_commands(commands);
}

std::string value_name(const Option& option) {
  if (option.type == OptionType::kChoice) return join({option.choices.begin(), option.choices.end()}, "|");
  return option.type == OptionType::kText ? "TEXT" : "N";
}

void declare(const Option& option, CLI::App& app, Invocation& invocation) {
  const std::string name(option.name), flags = (name == "output" ? "-o,--" : "--") + name;
  std::string help(option.help);
  if (option.type == OptionType::kFlag) {
    app.add_flag_callback(
        flags, [&invocation, name] { invocation.options[name] = "true"; }, help);
    return;
  }
  if (!option.fallback.empty()) {
    invocation.options[name] = option.fallback;
    help += fmt::format(" (default: {})", option.fallback);
  }
  const auto take = [&invocation, &option, name](const std::string& value) {
    check_option(option, value);
    std::string& known = invocation.options[name];
    known = option.repeats && !known.empty() ? fmt::format("{}\n{}", known, value) : value;
  };
  app.add_option_function<std::string>(flags, take, help)
      ->type_name(value_name(option))
      ->trigger_on_parse(option.repeats);
}

int run_command(const Command& command, const std::vector<Command>& all, std::vector<std::string> arguments,
                const Console& console, Team* team) {
  if (team != nullptr && team->index() > 0 && !command.is_shareable) return kExitDone;
  CLI::App app{std::string(command.description), fmt::format("opscope {}", command.name)};
  Invocation invocation{
      .console = console, .team = command.is_shareable ? team : nullptr, .settings = load_user_settings()};
  for (const Command& one : all) invocation.files.insert(invocation.files.end(), one.files.begin(), one.files.end());
  if (command.respell != nullptr) arguments = command.respell(std::move(arguments));
  for (const Option& option : command.options) declare(option, app, invocation);
  // The operands are checked below, in words of our own, so CLI11 takes any number and shows none.
  app.add_option("operands", invocation.operands)->group("");
  const std::string usage = fmt::format("opscope {} {} [OPTIONS]", command.name, command.operands);
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    const std::string help = app.help();
    console.out(fmt::format("{}\n\nUsage: {}\n\nExamples:\n{}\n{}\n", command.description, usage,
                            usage_examples(command), trim(help.substr(help.find("Options:")))));
    return kExitDone;
  } catch (const CLI::ParseError& error) {
    throw Error(fmt::format("{}; see opscope {} --help", error.what(), command.name));
  }
  if (invocation.operands.size() < command.fewest_operands || invocation.operands.size() > command.most_operands) {
    throw Error("usage: " + usage);
  }
  const std::optional<int64_t> threads = parse_integer(invocation.text("threads"));
  if (threads && (*threads < 1 || *threads > kMostThreads)) throw Error("--threads takes a number from 1 to 1024");
  int status = kExitFailed;
  with_threads(static_cast<int>(threads.value_or(0)), [&] { status = command.run(invocation); });
  return status;
}

int dispatch(std::vector<std::string> arguments, const Console& console, Team* team, const Command* extra) {
  std::vector<Command> commands = all_commands();
  if (extra != nullptr) commands.push_back(*extra);
  if (arguments.empty()) {
    console.err(overall_help(commands));
    return kExitFailed;
  }
  if (arguments.front() == "help" && arguments.size() > 1) {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  const std::string& first = arguments.front();
  if (first == "--help" || first == "-h" || first == "help" || first == "--version") {
    console.out(first == "--version" ? "opscope " OPSCOPE_VERSION "\n" : overall_help(commands));
    return kExitDone;
  }
  if (arguments.size() > 1 && (arguments.back() == "--help" || arguments.back() == "-h")) {
    const std::string group = list_commands(commands, join({arguments.begin(), arguments.end() - 1}, " "));
    if (!group.empty()) {
      console.out("Commands:\n" + group);
      return kExitDone;
    }
  }
  const Command& command = take_command(commands, arguments);
  return run_command(command, commands, std::move(arguments), console, team);
}

}  // namespace

int run_cli(std::vector<std::string> arguments, const Console& console, Team* team, const Command* extra) {
  std::string message;
  try {
    return dispatch(std::move(arguments), console, team, extra);
  } catch (const Team::HandedIn&) {
    return kExitDone;
  } catch (const Error& error) {
    message = error.what();
  } catch (const std::bad_alloc&) {
    message = "out of memory";
  } catch (const std::exception& error) {
    message = fmt::format("internal error: {}", error.what());
  }
  console.err(fmt::format("opscope: {}\n", printable(message)));
  return kExitFailed;
}

}  // namespace opscope
