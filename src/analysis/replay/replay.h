#pragma once

#include <optional>
#include <vector>

#include "analysis/common/scope.h"
#include "analysis/replay/schedule.h"

namespace opscope {

// The selected steps of one profile, for pricing changes. Its collectives keep their recorded durations. It must not
// outlive the profile.
class Replay {
 public:
  explicit Replay(const Scope& scope);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  // What the change saves in each step, which is 0 off the critical path. Null where there is nothing to replay, as in
  // a profile that lacks its kernels. Safe to call from several threads.
  std::optional<Nanos> saving(const Change& change) const;

 private:
  const Profile& profile_;
  StepGraph graph_;
  Schedule schedule_;
  std::vector<Nanos> unchanged_;
};

// Consecutive steps from the middle of the scope that hold about `spans` spans, but at least three if there are as
// many.
std::vector<Step> sample_steps(const Scope& scope, size_t spans);

}  // namespace opscope
