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
template <>
inline constexpr auto kColumns<Allocation> = std::tuple{
    ColumnOf<&Allocation::allocated_at, Measure::kInstant>{"allocated_ns"},
    ColumnOf<&Allocation::freed_at, Measure::kInstant>{"freed_ns"},
    ColumnOf<&Allocation::allocated_by, Measure::kSpan>{"allocated_by_id"},
    ColumnOf<&Allocation::freed_by, Measure::kSpan>{"freed_by_id"},
    ColumnOf<&Allocation::address, Measure::kAddress>{"address"},
    ColumnOf<&Allocation::bytes, Measure::kBytes>{"bytes"},
    ColumnOf<&Allocation::owner_name>{"owner_name"},
    ColumnOf<&Allocation::stack>{"stack"},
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
template <>
inline constexpr auto kColumns<MemoryLevel> = std::tuple{
    ColumnOf<&MemoryLevel::time, Measure::kInstant>{"at_ns"},
    ColumnOf<&MemoryLevel::allocated, Measure::kBytes>{"allocated_bytes"},
    ColumnOf<&MemoryLevel::reserved, Measure::kBytes>{"reserved_bytes"},
    ColumnOf<&MemoryLevel::peak_allocated, Measure::kBytes>{"peak_allocated_bytes"},
    ColumnOf<&MemoryLevel::peak_reserved, Measure::kBytes>{"peak_reserved_bytes"},
};

// A request that the allocator refused. Each figure is kUnknown where the source does not tell it.
struct Refusal {
  Nanos time = 0;
  int64_t bytes = kUnknown;
  int64_t allocated = kUnknown;
  int64_t reserved = kUnknown;
  int64_t device_free = kUnknown;   // What the allocator could still have taken from the device.
  int64_t largest_free = kUnknown;  // The largest piece of what is reserved and not allocated.
  SpanId asked_by = kNoSpan;        // These three are as an Allocation's.
  StringId owner_name{};
  StringId stack{};
  bool has_separate_pools = false;  // Several streams or pools have memory reserved, which only they can use.
};
template <>
inline constexpr auto kColumns<Refusal> = std::tuple{
    ColumnOf<&Refusal::time, Measure::kInstant>{},
    ColumnOf<&Refusal::asked_by, Measure::kSpan>{},
    ColumnOf<&Refusal::bytes>{},
    ColumnOf<&Refusal::allocated>{},
    ColumnOf<&Refusal::reserved>{},
    ColumnOf<&Refusal::device_free>{},
    ColumnOf<&Refusal::largest_free>{},
    ColumnOf<&Refusal::owner_name>{},
    ColumnOf<&Refusal::stack>{},
    ColumnOf<&Refusal::has_separate_pools>{},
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
  std::vector<Refusal> refusals;    // By time.
  // It comes from a snapshot of the allocator: blocks from before the capture are listed too, and there is a level for
  // the start and for each entry of the history, each at a time of its own.
  bool is_snapshot = false;
  bool lacks_times = false;  // Its times only give the order.
  bool has_expandable_segments = false;
};
template <>
inline constexpr auto kColumns<MemorySpace> = std::tuple{
    ColumnOf<&MemorySpace::name>{"space"},
    ColumnOf<&MemorySpace::device, Measure::kId>{"device"},
    ColumnOf<&MemorySpace::levels_are_relative>{},
    ColumnOf<&MemorySpace::counted_per>{},
    ColumnOf<&MemorySpace::capacity>{},
    ColumnOf<&MemorySpace::is_snapshot>{},
    ColumnOf<&MemorySpace::lacks_times>{},
    ColumnOf<&MemorySpace::has_expandable_segments>{},
    ColumnOf<&MemorySpace::allocations>{.is_exported = false},
    ColumnOf<&MemorySpace::reservations>{.is_exported = false},
    ColumnOf<&MemorySpace::levels>{.is_exported = false},
    ColumnOf<&MemorySpace::refusals>{.is_exported = false},
};

}  // namespace opscope
