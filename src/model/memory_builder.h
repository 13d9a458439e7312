#pragma once

#include <map>

#include "model/timeline_builder.h"

namespace opscope {

// An allocation or, with negative bytes, a release.
struct MemoryEvent {
  Nanos time = 0;
  int64_t bytes = 0;
  int64_t address = kUnknown;
  int64_t total_allocated = kUnknown;
  int64_t total_reserved = kUnknown;
  std::optional<TrackId> thread;  // Provisional. The span around the event on it is the owner.
  std::optional<SpanId> owner;    // Provisional, or kNoSpan for none. Where it is set, `thread` is not looked at.
  bool is_reservation = false;    // The allocator takes the block from the device, or gives it back.
  int64_t peak_allocated = kUnknown;
  int64_t peak_reserved = kUnknown;
  bool is_refused = false;  // The allocator ran out of memory, so nothing changed.
};

// Pairs allocations with releases: by address, or by size, latest first, where the source records no addresses.
class MemoryBuilder {
 public:
  void add(StringId space, std::optional<int64_t> device, const MemoryEvent& event) {
    events_[{device, space}].push_back(event);
  }
  // After the timeline is finished.
  void finish(const TimelineBuilder& builder, Profile& profile);

 private:
  std::map<std::pair<std::optional<int64_t>, StringId>, std::vector<MemoryEvent>> events_;
};

}  // namespace opscope
