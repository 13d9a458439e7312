#pragma once

#include "analysis/scope/scope.h"
#include "analysis/time/stages.h"

namespace opscope {

struct StagePlace {
  size_t step = 0;  // An index into StageIndex::steps().
  Stage stage = Stage::kOther;
};

// Says which of a scope's steps, and which stage of it, an instant belongs to.
class StageIndex {
 public:
  explicit StageIndex(const Scope& scope);

  const std::vector<TimedStep>& steps() const { return steps_; }

  // For one reader, whose times mostly ascend.
  class Cursor {
   public:
    explicit Cursor(const StageIndex& index) : steps_(index.steps_), stages_(index.stages_) {}

    // Null outside the steps.
    std::optional<StagePlace> at(Nanos time);
    // That of the launch. Work whose launch is not recorded has a step by its own start, but no known stage.
    std::optional<StagePlace> of_work(const Scope& scope, SpanId work);

   private:
    const std::vector<TimedStep>& steps_;
    HostStages::Cursor stages_;
    std::optional<size_t> step_;
  };

  // The host time of a stage, over all the steps.
  IntervalSet time_of(Stage stage) const;

 private:
  std::vector<TimedStep> steps_;
  HostStages stages_;
};

}  // namespace opscope
