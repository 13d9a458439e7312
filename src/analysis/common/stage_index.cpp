#include "analysis/common/stage_index.h"

#include <algorithm>

namespace opscope {

StageIndex::StageIndex(const Scope& scope) : steps_(scope.steps_or_whole()) {
  const StageMap stages(scope.timeline());
  for (const Step& step : steps_) {
    std::vector<Stretch>& stretches = stretches_.emplace_back();
    const ByStage<IntervalSet> parts = stages.split(step.window);
    for (size_t stage = 0; stage < kStageCount; ++stage) {
      for (const Interval window : parts[stage].intervals()) stretches.push_back({window, static_cast<Stage>(stage)});
    }
    std::ranges::sort(stretches, {}, [](const Stretch& stretch) { return stretch.window.start; });
  }
}

std::optional<StagePlace> StageIndex::at(Nanos time) const {
  const std::optional<size_t> step = step_at(steps_, time);
  if (!step) return std::nullopt;
  const std::vector<Stretch>& stretches = stretches_[*step];
  const auto after = std::ranges::upper_bound(stretches, time, {}, [](const Stretch& one) { return one.window.start; });
  return StagePlace{*step, after == stretches.begin() ? Stage::kOther : (after - 1)->stage};
}

std::optional<StagePlace> StageIndex::of_work(const Scope& scope, SpanId work) const {
  std::optional<StagePlace> place = at(scope.anchor(work));
  if (place && scope.spans().cause[work] == kNoSpan) place->stage = Stage::kOther;
  return place;
}

IntervalSet StageIndex::time_of(Stage stage) const {
  std::vector<Interval> windows;
  for (const std::vector<Stretch>& stretches : stretches_) {
    for (const Stretch& stretch : stretches) {
      if (stretch.stage == stage) windows.push_back(stretch.window);
    }
  }
  return IntervalSet(std::move(windows));
}

}  // namespace opscope
