#pragma once

#include <vector>

#include "readers/common/format.h"

namespace opscope {

// TT-NN's memory and performance reports, NPE's timelines and cluster descriptors, alone or together.
extern const Format kTenstorrentFormat;

// The tables of operations that several hosts wrote, as one: each file's devices are numbered on from the last's.
Profile read_joined_operations(const std::vector<InputFile>& files);

}  // namespace opscope
