#pragma once

#include <optional>

#include <mutex>
#include "analysis/replay/schedule.h"
#include "analysis/scope/scope.h"

namespace opscope {

// Some steps of one profile, for pricing changes. Its collectives keep their recorded durations. It must not outlive
// the profile.
class Replay {
 public:
  // `replayed` follow each other, and the steps of `scope` are among them.
  Replay(const Scope& scope, const std::vector<TimedStep>& replayed);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  // What the change saves in each step of the scope, which is 0 off the critical path. Null where there is nothing to
  // replay, as in a profile that lacks its kernels. Safe to call from several threads.
  std::optional<Nanos> saving(const Change& change) const;

 private:
  Nanos total_time(const Lags& lags) const;

  const Profile& profile_;
  std::shared_ptr<const StepGraph> graph_;
  Schedule schedule_;
  std::vector<size_t> counted_;  // Indices into the graph's steps.
  Nanos unchanged_ = 0;
  mutable std::mutex replaying_;  // A replay holds a time for every node, so many cores would multiply the memory.
};

}  // namespace opscope
