#pragma once

#include "model/profile.h"

namespace opscope::pytorch {

// Fills the collectives of a profile whose timeline is finished: communication kernels, and gloo's host spans.
void find_collectives(Profile& profile);

}  // namespace opscope::pytorch
