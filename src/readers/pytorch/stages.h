#pragma once

#include "model/profile.h"

namespace opscope::pytorch {

// Marks the stages of a finished timeline by PyTorch's names for data loading, autograd and optimizers.
void mark_stages(Profile& profile);

}  // namespace opscope::pytorch
