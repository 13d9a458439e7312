#pragma once

#include "readers/ascend/host.h"

// The ranges and marks that programs record with mstx.

namespace opscope::ascend {

// A mark, a module if the domain is "Module", or else a range of the user's. It becomes the cause of the task with
// the same connection, which shows when the device reached it.
SpanId add_range(HostCall call, std::string_view domain, std::optional<int64_t> connection, Capture& capture);

// Without the profiling of communication, torch_npu can still describe each collective in the message of a range. The
// device's task for such a range then stands for the collective.
void adopt_described_collectives(Capture& capture);

}  // namespace opscope::ascend
