#pragma once

#include "model/timeline_builder.h"
#include "readers/tenstorrent/device_clocks.h"
#include "readers/tenstorrent/operations_table.h"

namespace opscope::ttnn {

// Adds a span on the host and one on the device for each dispatch, and sets each device's offset so that no kernel
// starts before its dispatch does.
void add_dispatch_spans(OperationsTable& table, DeviceClocks& clocks, Profile& profile, TimelineBuilder& builder);

// Once the timeline is finished: settles the dispatches' spans, and lists the collectives among them.
void finish_dispatches(OperatorCalls& log, const TimelineBuilder& builder, Profile& profile);

}  // namespace opscope::ttnn
