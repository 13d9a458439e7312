#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/common/command.h"
#include "report/table.h"

namespace opscope {

// What a subcommand made, for --agent.
struct AgentReply {
  std::vector<std::string> files;
  std::vector<std::string> database_tables;
  std::vector<Table> sheets;  // Given whole.
};

// Prints nothing but one line of JSON in the original's layout, also for a failure. Returns the exit status.
int answer_agent(const Invocation& call, const std::function<AgentReply(const Invocation&)>& run);

}  // namespace opscope
