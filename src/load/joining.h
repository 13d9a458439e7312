#pragma once

#include <vector>

#include "load/batches.h"

namespace opscope {

// Joins batches into recordings: the later windows of one process, and the ranks of hosts whose clocks differ. Returns
// the sources of each. Its first source is the first of its earliest batch.
// The first source of each batch must have an outline. A later window's workers get the names of the earlier's.
std::vector<std::vector<size_t>> join_batches(std::vector<Batch> batches, const std::vector<Source>& sources,
                                              Assignments& assignments);

// Whether the models are the same, or one is not known.
bool may_be_same_device(const Identity& a, const Identity& b);

}  // namespace opscope
