#include "views/memory/segments.h"

#include <algorithm>

namespace opscope {
namespace {

std::vector<size_t> alive_by_address(const std::vector<Allocation>& blocks, Nanos time) {
  std::vector<size_t> alive;
  for (size_t index = 0; index < blocks.size(); ++index) {
    const Allocation& block = blocks[index];
    const bool has_place = block.address >= 0 && block.address < kLatestTime;
    if (has_place && block.allocated_at <= time && (block.freed_at == kUnknown || block.freed_at > time))
      alive.push_back(index);
  }
  std::ranges::sort(alive, {}, [&](size_t index) { return blocks[index].address; });
  return alive;
}

}  // namespace

std::vector<ReservedSegment> segments_at(const MemorySpace& space, Nanos time) {
  std::vector<ReservedSegment> segments;
  for (const size_t index : alive_by_address(space.reservations, time)) {
    const Allocation& range = space.reservations[index];
    const bool continues =
        space.has_expandable_segments && !segments.empty() && segments.back().addresses.end == range.address;
    if (!continues) segments.push_back({.addresses = {range.address, range.address}});
    segments.back().addresses.end += range.bytes;
  }
  const std::vector<size_t> blocks = alive_by_address(space.allocations, time);
  auto next = blocks.begin();
  for (ReservedSegment& segment : segments) {
    int64_t free_from = segment.addresses.start;
    for (; next != blocks.end() && space.allocations[*next].address < segment.addresses.end; ++next) {
      const Allocation& block = space.allocations[*next];
      if (block.address < segment.addresses.start) continue;
      segment.blocks.push_back(*next);
      segment.allocated += block.bytes;
      segment.largest_free = std::max(segment.largest_free, block.address - free_from);
      free_from = block.address + block.bytes;
    }
    segment.largest_free = std::max(segment.largest_free, segment.addresses.end - free_from);
  }
  return segments;
}

}  // namespace opscope
