#pragma once

#include "readers/common/format.h"

namespace opscope {

// The [PRECISION] lines that Paddle's tensor checker and opscope's recorder write, alone or amid other output.
extern const Format kPrecisionFormat;

}  // namespace opscope
