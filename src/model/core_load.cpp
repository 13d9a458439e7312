#include "model/core_load.h"

#include <algorithm>

namespace opscope {
namespace {

struct LoadChange {
  Moment moment = 0;
  BlockId block = 0;
  int64_t CoreLoad::*part = nullptr;
  int64_t sign = 1;
};

std::vector<LoadChange> changes_of(const MemoryMap& map, uint32_t region,
                                   const std::function<bool(BlockId)>& freed_early) {
  std::vector<LoadChange> changes;
  for (BlockId id = 0; id < map.blocks.size(); ++id) {
    const MemoryBlock& block = map.blocks[id];
    if (!map.loads(block, region)) continue;
    const auto hold = [&](Moment from, Moment until) {
      if (from >= until) return;
      changes.push_back({from, id, part_of_load(map, block, from), 1});
      if (until != kNever) changes.push_back({until, id, changes.back().part, -1});
    };
    const Moment stale = map.stale_from(block);
    hold(block.from, std::min(stale, block.until));
    if (stale != kNever && !(freed_early && freed_early(id))) hold(stale, block.until);
  }
  std::ranges::sort(changes, {}, &LoadChange::moment);
  return changes;
}

}  // namespace

std::vector<LoadPoint> sweep_loads(const MemoryMap& map, uint32_t region,
                                   const std::function<bool(BlockId)>& freed_early) {
  const std::vector<LoadChange> changes = changes_of(map, region, freed_early);
  const uint32_t columns = map.regions[region].columns;
  CoreLoad everywhere;
  std::vector<CoreLoad> own(columns * map.regions[region].rows);
  std::vector<LoadPoint> points;
  uint32_t fullest = 0;
  for (auto change = changes.begin(); change != changes.end();) {
    const Moment moment = change->moment;
    bool is_uneven = false;
    for (; change != changes.end() && change->moment == moment; ++change) {
      const MemoryBlock& block = map.blocks[change->block];
      const Spread& spread = map.spreads[block.spread];
      if (spread.empty()) everywhere.*change->part += change->sign * block.bytes;
      for (const GridCore& core_at : spread)
        own[core_at.y * columns + core_at.x].*change->part += change->sign * block.bytes;
      is_uneven |= !spread.empty();
    }
    if (is_uneven) fullest = std::ranges::max_element(own, {}, &CoreLoad::total) - own.begin();
    const CoreLoad& more = own[fullest];
    points.push_back({moment,
                      fullest,
                      {everywhere.scratch + more.scratch, everywhere.intermediate + more.intermediate,
                       everywhere.live + more.live, everywhere.stale + more.stale}});
  }
  return points;
}

LoadPoint highest_load(const std::vector<LoadPoint>& points) {
  return points.empty()
             ? LoadPoint()
             : *std::ranges::max_element(points, {}, [](const LoadPoint& point) { return point.load.total(); });
}

LoadPoint load_at(const MemoryRegion& region, Moment moment) {
  const auto next = std::ranges::upper_bound(region.loads, moment, {}, &LoadPoint::moment);
  LoadPoint point = next == region.loads.begin() ? LoadPoint() : *(next - 1);
  point.moment = moment;
  return point;
}

LoadPoint peak_during(const MemoryRegion& region, const MappedOperation& operation) {
  LoadPoint peak = load_at(region, operation.begin);
  for (auto next = std::ranges::upper_bound(region.loads, operation.begin, {}, &LoadPoint::moment);
       next != region.loads.end() && next->moment <= operation.end; ++next) {
    if (next->load.total() > peak.load.total()) peak = *next;
  }
  return peak;
}

std::vector<int64_t> bytes_by_core(const MemoryMap& map, const MemoryBlock& block) {
  const MemoryRegion& region = map.regions[block.region];
  const Spread& spread = map.spreads[block.spread];
  std::vector<int64_t> bytes(region.columns * region.rows, spread.empty() ? block.bytes : 0);
  for (const GridCore& core_at : spread) bytes[core_at.y * region.columns + core_at.x] = block.bytes;
  return bytes;
}

int64_t bytes_on_core(const MemoryMap& map, const MemoryBlock& block, uint32_t core) {
  const uint32_t columns = map.regions[block.region].columns;
  const Spread& spread = map.spreads[block.spread];
  const auto is_there = [&](const GridCore& core_at) { return core_at.y * columns + core_at.x == core; };
  return spread.empty() || std::ranges::any_of(spread, is_there) ? block.bytes : 0;
}

int64_t CoreLoad::*part_of_load(const MemoryMap& map, const MemoryBlock& block, Moment moment) {
  if (block.role == BlockRole::kIntermediate) return &CoreLoad::intermediate;
  if (block.role != BlockRole::kBuffer) return &CoreLoad::scratch;
  return moment >= map.stale_from(block) ? &CoreLoad::stale : &CoreLoad::live;
}

}  // namespace opscope
