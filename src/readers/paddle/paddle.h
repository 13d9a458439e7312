#pragma once

#include "readers/common/format.h"

namespace opscope {

// The two files that PaddlePaddle's profiler writes. One recording gives the same profile from either.
extern const Format kPaddleJsonFormat;
extern const Format kPaddleProtobufFormat;

}  // namespace opscope
