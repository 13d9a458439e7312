#include "cli/command_lookup.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/spelling.h"
#include "base/text.h"

namespace opscope {
namespace {

constexpr size_t kNameWidth = 17;

size_t shared_words(const Command& command, const std::vector<std::string>& arguments) {
  const std::vector<std::string_view> words = split(command.name, ' ');
  return std::mismatch(words.begin(), words.end(), arguments.begin(), arguments.end()).first - words.begin();
}

void refuse_if_mistyped(const std::vector<Command>& commands, const std::string& word) {
  std::error_code ignored;
  if (word.starts_with('-') || word.find_first_of("./") != word.npos || std::filesystem::exists(word, ignored)) return;
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.emplace_back(split(command.name, ' ').front());
  if (const std::optional<std::string> nearest = nearest_name(word, names))
    throw Error(fmt::format("there is no command or file '{}'; did you mean '{}'?", word, *nearest));
}

}  // namespace

const Command& take_command(const std::vector<Command>& commands, std::vector<std::string>& arguments) {
  const auto shared = [&](const Command& command) { return shared_words(command, arguments); };
  const size_t words = shared(*std::ranges::max_element(commands, {}, shared));
  if (words == 0) {
    refuse_if_mistyped(commands, arguments.front());
    return commands.front();
  }
  const std::vector<std::string> typed(arguments.begin(), arguments.begin() + static_cast<ptrdiff_t>(words));
  const std::string group = join(typed, " ");
  const bool flags_follow = words < arguments.size() && arguments[words].starts_with('-');
  std::vector<std::string> next_words;
  for (const Command& command : commands) {
    if (shared(command) != words) continue;
    if (command.name == group || (command.is_default && flags_follow)) {
      arguments.erase(arguments.begin(), arguments.begin() + static_cast<ptrdiff_t>(words));
      return command;
    }
    next_words.emplace_back(command.name.substr(group.size() + 1));
  }
  throw Error(fmt::format("{} goes on with one of: {}", group, join(next_words, ", ")));
}

std::string list_commands(const std::vector<Command>& commands, std::string_view group) {
  std::string lines;
  std::string_view heading;
  for (const Command& command : commands) {
    if (!group.empty() && !command.name.starts_with(std::string(group) + ' ')) continue;
    if (group.empty() && command.heading != heading) lines += fmt::format("\n{}\n", heading = command.heading);
    const std::string gap = command.name.size() < kNameWidth ? "" : '\n' + std::string(kNameWidth + 2, ' ');
    lines += fmt::format("  {:<{}}{}{}\n", command.name, kNameWidth, gap, command.description);
  }
  return lines;
}

}  // namespace opscope
