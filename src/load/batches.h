#pragma once

#include <vector>

#include "load/assignment.h"
#include "load/discovery.h"

namespace opscope {

// Indices of sources that were plainly recorded together: other ranks of one size of job, on one model of device, that
// start within seconds. The first has the lowest rank, and stands for the rest.
using Batch = std::vector<size_t>;

// Needs only the heads of the files, so a run that is one batch opens without being read. Sources that measure nothing
// are in no batch.
std::vector<Batch> sort_into_batches(const std::vector<Source>& sources, const Assignments& assignments);

// Whether the two were recorded at once. Both have outlines.
bool ran_at_once(const Assignment& a, const Assignment& b);
// Whether two workers that record no rank do what workers of one job would. Both have outlines.
bool work_alike(const Assignment& a, const Assignment& b);

// How many characters two paths share at their start. The files of one recording tend to share most.
int64_t shared_prefix(std::string_view a, std::string_view b);

}  // namespace opscope
