#pragma once

#include "readers/common/format.h"

namespace opscope {

// What torch_npu, MindSpore and msprof export, as text or SQLite. The files of one capture make one profile.
extern const Format kAscendFormat;

// The folder that msprof-analyze's cluster analysis writes: a profile for each rank, with steps and collectives.
extern const Format kAscendClusterFormat;

}  // namespace opscope
