#include "analysis/scope/stage_index.h"

#include <algorithm>

namespace opscope {

StageIndex::StageIndex(const Scope& scope) : steps_(scope.steps_or_whole()), stages_(scope.timeline()) {}

std::optional<StagePlace> StageIndex::Cursor::at(Nanos time) {
  step_ = step_at(steps_, time, step_);
  return step_ ? std::optional(StagePlace{*step_, stages_.at(time)}) : std::nullopt;
}

std::optional<StagePlace> StageIndex::Cursor::of_work(const Scope& scope, SpanId work) {
  std::optional<StagePlace> place = at(scope.anchor(work));
  if (place && scope.spans().cause[work] == kNoSpan) place->stage = Stage::kOther;
  return place;
}

IntervalSet StageIndex::time_of(Stage stage) const {
  std::vector<Interval> windows(steps_.size());
  std::ranges::transform(steps_, windows.begin(), &TimedStep::host);
  return stages_.time_of(stage, IntervalSet(std::move(windows)));
}

}  // namespace opscope
