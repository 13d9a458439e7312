#pragma once

#include "readers/common/format.h"

namespace opscope {

// Traces of torch.profiler. A Chrome trace that no other dialect claims is read here too, as format "chrome".
extern const Format kPyTorchFormat;

}  // namespace opscope
