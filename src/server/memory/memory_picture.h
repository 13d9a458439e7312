#pragma once

#include <memory>

#include "views/memory/block_parts.h"
#include "views/memory/level_replay.h"
#include "views/memory/owners.h"

// One memory space as the workbench draws it. An answer's size follows the picture's, not the number of blocks.

namespace opscope {

// Cells in a row that show the same thing.
struct CellRun {
  static constexpr int64_t kUnlisted = -1, kFree = -2;
  int64_t block = kFree;  // An index into the space's allocations, or one of the above.
  int64_t end = 0;        // The first cell after the run.
};

struct StackedColumn {
  size_t level = 0;           // The highest of the levels that it stands for.
  std::vector<CellRun> runs;  // From the bottom, oldest block first.
};

struct StackedPicture {
  int64_t top = 0;  // The bytes at its upper edge.
  std::vector<StackedColumn> columns;
};

// The segments end to end, by address.
struct SegmentPicture {
  int64_t segments = 0;
  int64_t reserved = 0;
  int64_t allocated = 0;
  int64_t largest_free = 0;
  std::vector<CellRun> runs;
  std::vector<int64_t> starts;  // The cells in which a segment begins.
};

class MemoryPicture {
 public:
  MemoryPicture(std::shared_ptr<const Profile> profile, size_t space);

  const Profile& profile() const { return *profile_; }
  const MemorySpace& space() const { return space_; }
  const BlockOwners& owners() const { return owners_; }
  MemoryPart part_of(size_t block) const { return parts_[block]; }
  // Innermost frame first.
  std::vector<std::string_view> stack_of(size_t block) const;

  // Of the levels from `first` up to, but without, `last`.
  StackedPicture stacked(size_t first, size_t last, size_t columns, int64_t rows) const;
  SegmentPicture segments(size_t level, int64_t cells) const;

 private:
  std::shared_ptr<const Profile> profile_;
  const MemorySpace& space_;
  Scope scope_;
  BlockOwners owners_;
  BlockParts parts_;
  LevelReplay lives_;
};

}  // namespace opscope
