#pragma once

#include "io/input_file.h"
#include "readers/qnn/recording.h"

namespace opscope::qnn {

// The HTP analysis summary. Where an optrace has given the work already, it adds each operator's traffic.
void read_qhas(const InputFile& file, Progress* progress, Profile& profile, Recording& recording);

}  // namespace opscope::qnn
