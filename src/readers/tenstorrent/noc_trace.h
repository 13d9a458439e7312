#pragma once

#include <string_view>

#include "io/json.h"
#include "model/timeline_builder.h"
#include "model/traffic.h"
#include "readers/tenstorrent/device_clocks.h"

namespace opscope::ttnn {

// The device that a noc_trace_*.json is of.
int64_t device_of_noc_trace(const Json& events);

// The reads and writes among its events, with their routes. Each also becomes a span, which lasts until the barrier
// that waited for it. `architecture` may be empty.
TrafficTimeline read_noc_transfers(const Json& events, std::string_view architecture, const DeviceClocks& clocks,
                                   Profile& profile, TimelineBuilder& builder);

}  // namespace opscope::ttnn
