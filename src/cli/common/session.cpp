#include "cli/common/session.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/machine_limits.h"
#include "base/text.h"
#include "cli/common/shared_options.h"
#include "load/open_run.h"

namespace opscope {

Run open_input(const Invocation& invocation, const std::vector<std::string>& paths, Progress* progress,
               std::optional<size_t> cache_bytes, size_t index, size_t count) {
  constexpr size_t kMostHeldRuns = 4;
  LoadOptions options{.read = {.progress = progress},
                      .clock_mhz = clock_of(invocation),
                      .team = invocation.team,
                      .recording = recording_of(invocation, index, count),
                      .capture_trace = invocation.text("capture-trace")};
  options.cache_bytes = cache_bytes.value_or(options.cache_bytes);
  Session* const session = invocation.console.session;
  if (session == nullptr) return open_run(paths, options);

  const std::string key = fmt::format("{} {} {}\n{}", options.clock_mhz.value_or(0),
                                      options.recording.value_or(INT64_MIN), options.capture_trace, join(paths, "\n"));
  auto& runs = session->runs;
  if (const auto held = std::ranges::find(runs, key, &std::pair<std::string, Run>::first); held != runs.end()) {
    std::rotate(held, held + 1, runs.end());
    return runs.back().second;
  }
  options.read.progress = &session->progress;
  options.cache_bytes = usable_memory() / 2 / kMostHeldRuns;
  Run run = open_run(paths, options);
  // Files that a cancelled load left out must not stay out.
  if (session->progress.cancelled) throw Error("cancelled");
  if (runs.size() == kMostHeldRuns) runs.erase(runs.begin());
  return runs.emplace_back(key, std::move(run)).second;
}

}  // namespace opscope
