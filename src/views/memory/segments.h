#pragma once

#include <vector>

#include "model/memory.h"

namespace opscope {

// A range that the allocator had reserved at some moment, and what lay in it.
struct ReservedSegment {
  Interval addresses;
  std::vector<size_t> blocks;  // Indices into the space's allocations, by address.
  int64_t allocated = 0;
  int64_t largest_free = 0;
};

// By address, just after `time`. Expandable segments that touch are one.
std::vector<ReservedSegment> segments_at(const MemorySpace& space, Nanos time);

}  // namespace opscope
