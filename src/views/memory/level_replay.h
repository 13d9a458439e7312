#pragma once

#include <vector>

#include "model/memory.h"

namespace opscope {

// Works out how high memory would have gone had some blocks been smaller, or lived shorter.
class LevelReplay {
 public:
  // Only levels in `windows` count. With a refusal, only its own does, and includes what it asked for.
  LevelReplay(const MemorySpace& space, const std::vector<Interval>& windows, const Refusal* refusal);

  // The levels from `from` up to, but without, `until` are lower by `bytes`.
  struct Saving {
    size_t from = 0;
    size_t until = 0;
    int64_t bytes = 0;
  };
  int64_t peak_with(const std::vector<Saving>& savings);

  // The first level that has the block, and the first without it.
  size_t from(size_t block) const { return lives_[block].first; }
  size_t until(size_t block) const { return lives_[block].second; }
  size_t level_from(Nanos time) const;
  size_t size() const { return levels_.size(); }

 private:
  const std::vector<MemoryLevel>& levels_;
  std::vector<int64_t> heights_;  // By level; kUnknown for those that do not count.
  std::vector<std::pair<uint32_t, uint32_t>> lives_;
  std::vector<int64_t> changes_;  // By level. Kept from one replay to the next, and all 0 between them.
};

}  // namespace opscope
