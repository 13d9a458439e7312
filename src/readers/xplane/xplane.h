#pragma once

#include "readers/common/format.h"

namespace opscope {

// The profile of JAX, TensorFlow and PyTorch/XLA: the protobuf, and the Chrome trace that is written beside it.
extern const Format kXPlaneFormat;

}  // namespace opscope
