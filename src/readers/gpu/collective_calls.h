#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/profile.h"

namespace opscope::gpu {

// The arguments of a call into NCCL or RCCL, where they were recorded.
struct CollectiveCall {
  std::optional<int64_t> communicator;  // The same number on each of its ranks.
  std::optional<int64_t> group_size;
  std::optional<int64_t> bytes;  // One rank's part.
  std::optional<int64_t> peer;
};

// Adds to each of the profile's collectives what the library calls behind its kernel say: the operation, which RCCL's
// kernels do not name, and the arguments in `calls`.
void describe_collectives(Profile& profile, const absl::flat_hash_map<SpanId, CollectiveCall>& calls);

}  // namespace opscope::gpu
