#include "model/memory_builder.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>

#include "base/adaptive_sort.h"

namespace opscope {
namespace {

constexpr Problem kImpossibleSize{"memory.impossible_size", "Memory events of impossible size were left out."};

// So that no sum of sizes can overflow.
void drop_impossible(std::vector<MemoryEvent>& events, WarningLog& warnings) {
  constexpr double kMostBytes = 0x1p60;
  const auto size_of = [](int64_t bytes) { return std::abs(static_cast<double>(bytes)); };
  double total = 0;
  std::erase_if(events, [&](const MemoryEvent& event) {
    bool fits = total + size_of(event.bytes) < kMostBytes;
    for (const int64_t level : {event.total_allocated, event.total_reserved, event.peak_allocated, event.peak_reserved})
      fits &= level == kUnknown || size_of(level) < kMostBytes;
    fits ? void(total += size_of(event.bytes)) : warnings.report(kImpossibleSize);
    return !fits;
  });
}

SpanId owner_of_event(const MemoryEvent& event, const TimelineBuilder& builder, const Timeline& timeline) {
  if (event.owner) return builder.final_span(*event.owner);
  return event.thread ? timeline.span_at(builder.final_track(*event.thread), event.time) : kNoSpan;
}

void fold_events(const std::vector<MemoryEvent>& events, const TimelineBuilder& builder, const Timeline& timeline,
                 MemorySpace& space) {
  space.levels_are_relative =
      std::ranges::any_of(events, [](const MemoryEvent& event) { return event.total_allocated == kUnknown; });
  absl::flat_hash_map<std::pair<bool, int64_t>, std::vector<size_t>> alive;
  int64_t running = 0;
  for (const MemoryEvent& event : events) {
    if (!event.is_reservation && !event.is_refused) running += event.bytes;
    space.levels.push_back({event.time, space.levels_are_relative ? running : event.total_allocated,
                            event.total_reserved, event.peak_allocated, event.peak_reserved});
    if (event.bytes == 0) continue;
    const SpanId owner = owner_of_event(event, builder, timeline);
    if (event.is_refused) {
      space.refusals.push_back({.time = event.time,
                                .bytes = std::abs(event.bytes),
                                .allocated = event.total_allocated,
                                .reserved = event.total_reserved,
                                .asked_by = owner});
      continue;
    }
    const int64_t size = std::abs(event.bytes);
    std::vector<Allocation>& blocks = event.is_reservation ? space.reservations : space.allocations;
    std::vector<size_t>& matches = alive[{event.is_reservation, event.address != kUnknown ? event.address : size}];
    if (event.bytes > 0) {
      matches.push_back(blocks.size());
      blocks.push_back({event.address, size, event.time, kUnknown, owner, kNoSpan});
    } else if (matches.empty()) {
      blocks.push_back({event.address, size, kUnknown, event.time, kNoSpan, owner});
    } else {
      blocks[matches.back()].freed_at = event.time;
      blocks[matches.back()].freed_by = owner;
      matches.pop_back();
    }
  }
}

}  // namespace

void MemoryBuilder::finish(const TimelineBuilder& builder, Profile& profile) {
  for (auto& [key, events] : events_) {
    drop_impossible(events, profile.warnings);
    if (events.empty()) continue;
    adaptive_sort(events.begin(), events.end(),
                  [](const MemoryEvent& a, const MemoryEvent& b) { return a.time < b.time; });
    profile.memory.push_back({.name = key.second, .device = key.first});
    fold_events(events, builder, profile.timeline, profile.memory.back());
  }
  events_.clear();
}

}  // namespace opscope
