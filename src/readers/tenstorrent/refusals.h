#pragma once

#include "model/memory_map.h"
#include "model/profile.h"

namespace opscope::ttnn {

// What an operation's error says of an allocation that failed, completed from the map.
struct RefusalInRegion {
  uint32_t region = 0;
  Refusal refusal;  // Without its time.
  std::optional<int64_t> capacity;
};

// Nothing for an operation that did not run out of memory.
std::optional<RefusalInRegion> refusal_of(const MemoryMap& map, const MappedOperation& operation,
                                          const StringPool& strings);

}  // namespace opscope::ttnn
