#pragma once

#include "readers/ascend/capture.h"

namespace opscope::ascend {

// Completes the profile, once all files of its capture are read.
void assemble(Capture& capture);

}  // namespace opscope::ascend
