#include "views/memory/level_replay.h"

#include <algorithm>
#include <utility>

namespace opscope {
namespace {

// The first level after `time`, which is not before `start`. Most blocks die young, so the search widens from there.
size_t first_level_after(const std::vector<MemoryLevel>& levels, size_t start, Nanos time) {
  size_t reach = 4;
  while (start + reach < levels.size() && levels[start + reach].time <= time) reach *= 4;
  const std::span<const MemoryLevel> near = std::span(levels).subspan(start, std::min(reach, levels.size() - start));
  return start + (std::ranges::upper_bound(near, time, {}, &MemoryLevel::time) - near.begin());
}

}  // namespace

LevelReplay::LevelReplay(const MemorySpace& space, const std::vector<Interval>& windows, const Refusal* refusal)
    : levels_(space.levels), heights_(levels_.size(), kUnknown) {
  if (refusal != nullptr) {
    const size_t level = std::max<size_t>(level_from(refusal->time + 1), 1) - 1;
    heights_[level] = refusal->allocated + refusal->bytes;
  }
  for (const Interval window : refusal == nullptr ? windows : std::vector<Interval>()) {
    const size_t end = level_from(window.end);
    for (size_t level = std::max<size_t>(level_from(window.start), 1) - 1; level < end; ++level)
      heights_[level] = levels_[level].allocated;
  }
  lives_.reserve(space.allocations.size());
  size_t latest = 0;
  for (const Allocation& block : space.allocations) {
    if (block.allocated_at != kUnknown) latest = first_level_after(levels_, latest, block.allocated_at - 1);
    const size_t from = block.allocated_at == kUnknown ? 0 : latest;
    const size_t after = block.freed_at == kUnknown ? size() + 1 : first_level_after(levels_, from, block.freed_at);
    lives_.emplace_back(from, std::max(from + 1, after) - 1);
  }
}

size_t LevelReplay::level_from(Nanos time) const {
  return std::ranges::lower_bound(levels_, time, {}, &MemoryLevel::time) - levels_.begin();
}

int64_t LevelReplay::peak_with(const std::vector<Saving>& savings) {
  changes_.resize(size() + 1);
  for (const Saving& saving : savings) {
    if (saving.from >= saving.until) continue;
    changes_[saving.from] += saving.bytes;
    changes_[saving.until] -= saving.bytes;
  }
  int64_t saved = 0, peak = 0;
  for (size_t level = 0; level < size(); ++level) {
    saved += std::exchange(changes_[level], 0);
    if (heights_[level] != kUnknown) peak = std::max(peak, heights_[level] - saved);
  }
  changes_.back() = 0;
  return peak;
}

}  // namespace opscope
