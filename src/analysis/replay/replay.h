#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "analysis/common/scope.h"
#include "analysis/replay/change.h"

namespace opscope {

// The steps of one profile as a dependency graph, for pricing changes. Its collectives keep their recorded durations.
// Building it, and each question, cost in proportion to the spans of those steps. It must not outlive the profile.
class Replay {
 public:
  // Of the selected steps, or of the whole run where there are none.
  explicit Replay(const Scope& scope);
  // Of some steps, by start.
  Replay(const Profile& profile, const std::vector<Step>& steps);
  Replay(Replay&&) noexcept;
  ~Replay();

  // The mean step with nothing changed. Null where there is nothing to replay, as in a profile that lacks its kernels.
  std::optional<Nanos> step_time() const;
  // What the change saves in each step, which is 0 off the critical path; null likewise. Where the host runs ahead of
  // the device a step costs what the device needs, so a faster host saves nothing. Safe to call from several threads.
  std::optional<Nanos> saving(const Change& change) const;

 private:
  struct Block;
  std::vector<Block> blocks_;  // One for each run of consecutive steps.
};

// Consecutive steps from the middle of the scope that hold about `spans` spans, but at least three if there are as
// many. All of them if they hold no more; the whole run where there are no steps.
std::vector<Step> sample_steps(const Scope& scope, size_t spans);

}  // namespace opscope
