#pragma once

#include <optional>
#include <vector>

#include "model/timeline.h"

namespace opscope {

// One block of memory. A time is kUnknown where that end of its life lies outside the capture.
struct Allocation {
  int64_t address = kUnknown;
  int64_t bytes = 0;
  Nanos allocated_at = kUnknown;
  Nanos freed_at = kUnknown;
  SpanId allocated_by = kNoSpan;  // The innermost host span around the call.
  SpanId freed_by = kNoSpan;
  StringId owner_name{};  // Where the source names the operator that allocated it. It wins over `allocated_by`.
  StringId stack{};       // Where the source records one with the block. As Details::call_stack.
};

// The allocator's totals after a change.
struct MemoryLevel {
  Nanos time = 0;
  int64_t allocated = 0;
  int64_t reserved = kUnknown;
  // The allocator's own high-water marks, which may date from before the capture.
  int64_t peak_allocated = kUnknown;
  int64_t peak_reserved = kUnknown;
};

// One kind of memory on one device, or on the host.
struct MemorySpace {
  StringId name{};  // "host", "device", or a vendor's own word.
  std::optional<int64_t> device;
  std::vector<Allocation> allocations;   // Held by tensors, in order of their first event.
  std::vector<Allocation> reservations;  // Taken from the device by the allocator, likewise.
  std::vector<MemoryLevel> levels;       // By time.
  bool levels_are_relative = false;      // The source gives no totals, so levels count from the start of the capture.
  // Where the memory is many banks side by side, sizes are those of the fullest one: a "core" or a "bank".
  StringId counted_per{};
  std::optional<int64_t> capacity;  // Where it is not the device's whole memory.
};

}  // namespace opscope
