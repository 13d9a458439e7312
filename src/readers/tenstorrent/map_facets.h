#pragma once

#include <vector>

#include "model/graph.h"
#include "model/memory_map.h"
#include "model/operator_calls.h"
#include "model/timeline_builder.h"

namespace opscope::ttnn {

// What a memory map gives the facets that other sources have too.

// The report holds durations but no start times, so the operations are laid end to end.
void add_operation_spans(const MemoryMap& map, Profile& profile, TimelineBuilder& builder);

// A space for each region, as its fullest core or bank sees it. After the timeline is finished.
std::vector<MemorySpace> memory_spaces_of(const MemoryMap& map, Profile& profile);

Graph operation_graph(const MemoryMap& map, const StringPool& strings);

// Pairs the kernels that the operations started with the rows of a performance report, or warns of the first mismatch.
void link_dispatches(const OperatorCalls& log, MemoryMap& map, Profile& profile);

}  // namespace opscope::ttnn
