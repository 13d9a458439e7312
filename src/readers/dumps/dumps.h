#pragma once

#include "readers/common/format.h"

// What PyTorch dumps when a job runs out of memory or hangs.

namespace opscope {

extern const Format kSnapshotFormat;
extern const Format kFlightRecorderFormat;

}  // namespace opscope
