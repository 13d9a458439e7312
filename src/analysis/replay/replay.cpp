#include "analysis/replay/replay.h"

#include <algorithm>

namespace opscope {

Replay::Replay(const Scope& scope)
    : profile_(scope.profile()),
      graph_(build_step_graph(profile_, scope.steps_or_whole())),
      schedule_(graph_),
      unchanged_(schedule_.times({})) {}

std::optional<Nanos> Replay::saving(const Change& change) const {
  if (graph_.steps.empty()) return std::nullopt;
  Nanos saved = 0;
  for (const StepTimes& step :
       step_times(graph_.steps, unchanged_, schedule_.times(lags_under(change, graph_, profile_))))
    saved += step.replayed - step.predicted;
  return std::max<Nanos>(rounded_mean(saved, std::ssize(graph_.steps)), 0);
}

std::vector<Step> sample_steps(const Scope& scope, size_t spans) {
  constexpr size_t kFewestSteps = 3;
  const std::vector<Step>& steps = scope.steps();
  const size_t count = std::min(steps.size(), std::max(kFewestSteps, scope.all_steps().size() * spans /
                                                                         std::max<size_t>(scope.spans().size(), 1)));
  const auto first = steps.begin() + (steps.size() - count) / 2;
  return {first, first + count};
}

}  // namespace opscope
