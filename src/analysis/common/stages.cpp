#include "analysis/common/stages.h"

namespace opscope {

std::string_view stage_name(Stage stage) {
  static constexpr ByStage<std::string_view> kNames = {"dataloader", "forward", "backward", "optimizer", "other"};
  return kNames[static_cast<size_t>(stage)];
}

std::string_view stage_label(Stage stage) {
  static constexpr ByStage<std::string_view> kLabels = {"Data loading", "Forward", "Backward", "Optimizer", "Other"};
  return kLabels[static_cast<size_t>(stage)];
}

IntervalSet marked_time(const Timeline& timeline, Stage stage) {
  std::vector<Interval> windows;
  for (const StageMark& mark : timeline.stage_marks) {
    if (mark.stage == stage) windows.push_back(mark.window);
  }
  return IntervalSet(std::move(windows));
}

StageMap::StageMap(const Timeline& timeline) {
  ByStage<std::vector<Interval>> marked, bridged;
  for (const StageMark& mark : timeline.stage_marks) {
    (mark.bridges_gaps ? bridged : marked)[static_cast<size_t>(mark.stage)].push_back(mark.window);
  }
  for (size_t stage = 0; stage < kStageCount; ++stage) {
    marked_[stage] = IntervalSet(std::move(marked[stage]));
    bridged_[stage] = IntervalSet(std::move(bridged[stage]));
  }
}

ByStage<IntervalSet> StageMap::split(Interval step) const {
  ByStage<IntervalSet> parts;
  IntervalSet rest({step});
  for (const Stage stage : {Stage::kDataLoader, Stage::kOptimizer, Stage::kBackward, Stage::kForward}) {
    const auto index = static_cast<size_t>(stage);
    IntervalSet claimed = marked_[index].clipped(step);
    const IntervalSet pieces = bridged_[index].clipped(step);
    if (!pieces.empty())
      claimed = claimed.united(IntervalSet({hull(pieces.intervals().front(), pieces.intervals().back())}));
    parts[index] = claimed.intersected(rest);
    rest = rest.without(claimed);
  }
  parts[static_cast<size_t>(Stage::kOther)] = std::move(rest);
  return parts;
}

}  // namespace opscope
