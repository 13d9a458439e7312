#pragma once

#include "readers/common/format.h"

namespace opscope {

// Qualcomm's profiles: optrace, run traces, QHAS, and qnn-profile-viewer's CSV and text.
extern const Format kQnnProfileFormat;

}  // namespace opscope
