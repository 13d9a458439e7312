#pragma once

#include <string>
#include <vector>

#include "readers/dumps/history.h"

namespace opscope::dumps {

// One end of a `record_function` range.
struct RangeEnd {
  std::string name;
  Nanos time = 0;
  bool is_start = false;
};

// Steps are the profiler's, else from the end of one update by the optimizer to the end of the next. Stages follow from
// the optimizer's ranges and from the stacks of the allocations. The timeline's extent must be set.
void mark_steps_and_stages(const std::vector<RangeEnd>& ends, const std::vector<HistoryEntry>& entries,
                           const std::vector<Stack>& stacks, Timeline& timeline);

}  // namespace opscope::dumps
