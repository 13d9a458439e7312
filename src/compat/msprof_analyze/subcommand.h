#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "compat/msprof_analyze/agent_reply.h"

namespace opscope {

// Gives the original's short flags their long names.
std::vector<std::string> respell_msprof(std::vector<std::string> arguments);

// `opscope msprof-analyze NAME` with the flags that all of the original's subcommands take: -d, -o, --force and the
// like. Options go by the original's long names, as "profiling_path"; its short ones, as -bp, are respelt.
// `name` is the whole of it, as "msprof-analyze compare".
Command msprof_command(std::string_view name, std::string_view description, std::string example,
                       const std::vector<Option>& options, const std::function<AgentReply(const Invocation&)>& run);

// The value of a flag that the original requires. Throws Error where it is absent.
std::string required_flag(const Invocation& invocation, std::string_view option);

// The local time as the original puts it in file names: "20260131235959".
std::string msprof_timestamp();

// Writes files below the folder of -o, by default the working one, says so, and returns their paths.
std::vector<std::string> write_msprof_files(const Invocation& invocation,
                                            const std::vector<std::pair<std::string, std::string>>& bytes_by_name);

}  // namespace opscope
