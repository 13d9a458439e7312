#pragma once

#include <array>

#include "model/timeline.h"

namespace opscope {

template <typename Figure>
using ByStage = std::array<Figure, kStageCount>;

// "dataloader", as in column names; and "Data loading", for people.
std::string_view stage_name(Stage stage);
std::string_view stage_label(Stage stage);

// All the time that is marked as this stage, in a step or not.
IntervalSet marked_time(const Timeline& timeline, Stage stage);

// Divides host time among the stages. Where marks overlap, data loading wins, then the optimizer, then backward.
class StageMap {
 public:
  explicit StageMap(const Timeline& timeline);

  // Sets that do not overlap and together are the whole step.
  ByStage<IntervalSet> split(Interval step) const;

 private:
  ByStage<IntervalSet> marked_;
  ByStage<IntervalSet> bridged_;
};

}  // namespace opscope
