#pragma once

#include <array>
#include <span>
#include <string_view>

#include "model/timeline.h"

namespace opscope {

template <typename Figure>
using ByStage = std::array<Figure, kStageCount>;

// "dataloader", as in column names; and "Data loading", for people.
std::string_view stage_name(Stage stage);
std::string_view stage_label(Stage stage);

// All the time that is marked as this stage, in a step or not.
IntervalSet marked_time(const Timeline& timeline, Stage stage);

// Divides the host's time among the stages. Where marks overlap, data loading wins, then the optimizer, then backward.
class HostStages {
 public:
  struct Stretch {
    Interval window;
    Stage stage = Stage::kOther;
  };

  // Only for times within `window`.
  explicit HostStages(const Timeline& timeline, Interval window = {-kLatestTime, kLatestTime});

  // Quicker for one reader whose times mostly ascend.
  class Cursor {
   public:
    explicit Cursor(const HostStages& stages) : stretches_(stages.stretches_) {}

    Stage at(Nanos time);
    // Adds the whole window to `times`, each part to its stage.
    void add_times(Interval window, ByStage<Nanos>& times);

   private:
    void move_to(Nanos time);

    const std::vector<Stretch>& stretches_;
    size_t next_ = 0;
  };

  Stage at(Nanos time) const { return Cursor(*this).at(time); }
  // All the time of a stage within `windows`.
  IntervalSet time_of(Stage stage, const IntervalSet& windows) const;

 private:
  std::vector<Stretch> stretches_;  // By start. What none covers is Stage::kOther.
};

}  // namespace opscope
