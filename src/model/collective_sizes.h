#pragma once

#include "model/profile.h"

namespace opscope {

// Gives each all-reduce without a size that of the first tensor of its operator. Custom kernels record none.
void size_all_reduces_by_shapes(Profile& profile);

}  // namespace opscope
