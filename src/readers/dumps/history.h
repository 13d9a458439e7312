#pragma once

#include <vector>

#include "model/profile.h"
#include "readers/dumps/stacks.h"

// What a memory snapshot says of one device, and the memory facet that follows from it.

namespace opscope::dumps {

enum class Action : uint8_t { kOther, kAllocate, kRequestFree, kFree, kReserve, kRelease, kRefuse };

struct HistoryEntry {
  int64_t address = 0;  // For kRefuse, the bytes that the device had free, or kUnknown.
  int64_t bytes = 0;
  Nanos time = kUnknown;
  StackId stack = 0;
  Action action = Action::kOther;
};

struct HeldRange {
  int64_t address = 0;
  int64_t bytes = 0;
  StackId stack = 0;
};

struct DeviceHistory {
  std::vector<HistoryEntry> entries;  // Oldest first.
  std::vector<HeldRange> blocks;      // These two are the state at the end.
  std::vector<HeldRange> segments;
  bool has_separate_pools = false;
  bool has_expandable_segments = false;
};

// For a history whose end is lost: adds the entries that lead from its last one straight to the final state.
void bridge_to_final_state(DeviceHistory& history);

// Histories mostly start in mid-run, so this goes backwards from the final state. The entries' times must be above 0
// and ascend strictly.
MemorySpace replay_history(const DeviceHistory& history, const std::vector<Stack>& stacks, Profile& profile);

}  // namespace opscope::dumps
