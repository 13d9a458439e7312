#pragma once

#include <functional>
#include <vector>

#include "model/memory_map.h"

namespace opscope {

// The load of a region's fullest core after each change: every core is added up by itself, then the greatest is taken.
// `freed_early` picks blocks to count as if they were freed right after their last use.
std::vector<LoadPoint> sweep_loads(const MemoryMap& map, uint32_t region,
                                   const std::function<bool(BlockId)>& freed_early = {});

// The first of the highest points; an empty one where there are none.
LoadPoint highest_load(const std::vector<LoadPoint>& points);

// The point in force at a moment.
LoadPoint load_at(const MemoryRegion& region, Moment moment);

// The first of the highest points while an operation runs.
LoadPoint peak_during(const MemoryRegion& region, const MappedOperation& operation);

// What the block takes on each core of its region, along the rows of the grid.
std::vector<int64_t> bytes_by_core(const MemoryMap& map, const MemoryBlock& block);
int64_t bytes_on_core(const MemoryMap& map, const MemoryBlock& block, uint32_t core);

// Which part of a load the block is at that moment.
int64_t CoreLoad::*part_of_load(const MemoryMap& map, const MemoryBlock& block, Moment moment);

}  // namespace opscope
