#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/progress.h"
#include "cli/common/command.h"
#include "model/run.h"
#include "report/report.h"

namespace opscope {

// What lasts from one command to the next, where a program such as Python asks many questions of one process.
struct Session {
  Progress progress;                              // Its `cancelled` also stops a query.
  std::vector<std::pair<std::string, Run>> runs;  // By their paths and options; the latest last.
  // Takes a report for which no format or file was asked.
  std::function<void(const Report&)> take_report;
};

// Opens the paths as the options of input_options() say, or finds them open in the session. They are run `index` of the
// `count` that the command takes.
Run open_input(const Invocation& invocation, const std::vector<std::string>& paths, Progress* progress,
               std::optional<size_t> cache_bytes = std::nullopt, size_t index = 0, size_t count = 1);

}  // namespace opscope
