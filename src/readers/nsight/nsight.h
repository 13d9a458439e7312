#pragma once

#include "readers/common/format.h"

namespace opscope {

// Nsight Systems: its SQLite export, and its own report where `nsys` is there to export it.
extern const Format kNsightSystemsFormat;
// The CSV that Nsight Compute writes.
extern const Format kNsightComputeFormat;

}  // namespace opscope
