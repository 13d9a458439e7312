#include "views/memory/levels.h"

#include <algorithm>
#include <set>

namespace opscope {

// What was held before the first record is that record's total, less the changes made at its time.
LevelCurve::LevelCurve(const MemorySpace& space) : levels_(space.levels), initial_{.allocated = kUnknown} {
  if (levels_.empty()) return;
  const Nanos first = levels_.front().time;
  initial_ = levels_[first_from(first + 1) - 1];
  const auto undo = [&](const std::vector<Allocation>& blocks, int64_t& total) {
    if (total == kUnknown) return;
    for (const Allocation& block : blocks) {
      total += (block.freed_at == first ? block.bytes : 0) - (block.allocated_at == first ? block.bytes : 0);
    }
  };
  undo(space.allocations, initial_.allocated);
  undo(space.reservations, initial_.reserved);
}

size_t LevelCurve::first_from(Nanos time) const {
  return std::ranges::lower_bound(levels_, time, {}, &MemoryLevel::time) - levels_.begin();
}

MemoryLevel LevelCurve::before(Nanos time) const {
  const size_t next = first_from(time);
  return next == 0 ? initial_ : levels_[next - 1];
}

std::optional<LevelCurve::Peak> LevelCurve::peak(const std::vector<Interval>& windows) const {
  std::optional<Peak> found;
  for (const Interval window : windows) {
    const size_t last = first_from(window.end);
    for (size_t index = std::max<size_t>(first_from(window.start), 1) - 1; index < last; ++index) {
      MemoryLevel level = levels_[index];
      level.time = std::max(level.time, window.start);
      if (!found) found = {index, level};
      MemoryLevel& most = found->most;
      if (level.allocated > most.allocated) {
        found->level = index;
        most.time = level.time;
        most.allocated = level.allocated;
      }
      most.reserved = std::max(most.reserved, level.reserved);
      most.peak_allocated = std::max(most.peak_allocated, level.peak_allocated);
      most.peak_reserved = std::max(most.peak_reserved, level.peak_reserved);
    }
  }
  return found;
}

std::vector<Interval> selected_windows(const Scope& scope) {
  return scope.windows() ? scope.windows()->intervals() : std::vector<Interval>{{-kLatestTime, kLatestTime}};
}

Nanos memory_origin(const Profile& profile, const MemorySpace& space) {
  return profile.timeline.spans.size() > 0 || space.levels.empty() ? profile.timeline.extent.start
                                                                   : space.levels.front().time;
}

std::vector<bool> alive_at_level(const MemorySpace& space, size_t level) {
  const std::vector<MemoryLevel>& levels = space.levels;
  const Nanos time = levels[level].time;
  // Clocks are coarse, so several changes share a time. The levels that follow say which of them are still to come.
  std::multiset<int64_t> to_come;
  for (size_t next = level + 1; next < levels.size() && levels[next].time == time; ++next) {
    if (levels[next].allocated == kUnknown || levels[next - 1].allocated == kUnknown) continue;
    to_come.insert(levels[next].allocated - levels[next - 1].allocated);
  }
  const auto has_happened = [&](Nanos when, int64_t change) {
    if (when != time) return when < time;
    const auto found = to_come.find(change);
    if (found == to_come.end()) return true;
    to_come.erase(found);
    return false;
  };
  std::vector<bool> alive(space.allocations.size());
  for (size_t index = alive.size(); index-- > 0;) {
    const Allocation& block = space.allocations[index];
    const bool allocated = block.allocated_at == kUnknown || has_happened(block.allocated_at, block.bytes);
    const bool freed = block.freed_at != kUnknown && has_happened(block.freed_at, -block.bytes);
    alive[index] = allocated && !freed;
  }
  return alive;
}

}  // namespace opscope
