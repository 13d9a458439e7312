#pragma once

#include "analysis/scope/scope.h"

namespace opscope {

// One space's level, read at any time.
class LevelCurve {
 public:
  explicit LevelCurve(const MemorySpace& space);

  // The level in force just before `time`.
  MemoryLevel before(Nanos time) const;
  // The first of the levels with the most allocated, among those in force at some time in `windows`; `reserved` and
  // the high-water marks are each the greatest there. Null where there is none.
  struct Peak {
    size_t level = 0;  // An index into the space's levels.
    MemoryLevel most;
  };
  std::optional<Peak> peak(const std::vector<Interval>& windows) const;

 private:
  size_t first_from(Nanos time) const;

  const std::vector<MemoryLevel>& levels_;
  MemoryLevel initial_;
};

// The selected time of the host, or all time.
std::vector<Interval> selected_windows(const Scope& scope);

// What times count from: the timeline's start or, without a timeline, the first level.
Nanos memory_origin(const Profile& profile, const MemorySpace& space);

// For each of the space's allocations, whether it was alive just after that level was reached.
std::vector<bool> alive_at_level(const MemorySpace& space, size_t level);

}  // namespace opscope
