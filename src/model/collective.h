#pragma once

#include <optional>

#include "model/timeline.h"

namespace opscope {

// One rank's part in a collective or in a transfer between two ranks.
struct Collective {
  SpanId span = kNoSpan;  // The device work that carries it, or the host span where the host does.
  StringId operation{};   // Lower case, without separators: "allreduce", "allgather", "sendrecv". Empty if unknown.
  StringId group{};
  StringId members{};  // The group's ranks, as "[0, 1]".
  std::optional<int64_t> group_size;
  std::optional<int64_t> sequence;
  std::optional<int64_t> bytes;
};

}  // namespace opscope
