#include "analysis/replay/replay.h"

#include <algorithm>

namespace opscope {

Replay::Replay(const Scope& scope, const std::vector<TimedStep>& replayed)
    : profile_(scope.profile()),
      graph_(step_graph(scope, replayed)),
      schedule_(*graph_, rounds_for(*graph_, graph_->steps.size()), graph_->steps),
      counted_(places_of(scope.steps_or_whole(), graph_->steps)),
      unchanged_(total_time({})) {}

Nanos Replay::total_time(const Lags& lags) const {
  const std::vector<Nanos> times = step_times(graph_->steps, schedule_.times(lags));
  Nanos total = 0;
  for (const size_t step : counted_) total += times[step];
  return total;
}

std::optional<Nanos> Replay::saving(const Change& change) const {
  if (counted_.empty()) return std::nullopt;
  const std::lock_guard lock(replaying_);
  const Nanos saved = unchanged_ - total_time(lags_under(change, *graph_, profile_));
  return std::max<Nanos>(rounded_mean(saved, std::ssize(counted_)), 0);
}

}  // namespace opscope
