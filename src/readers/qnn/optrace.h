#pragma once

#include "readers/common/format.h"
#include "readers/qnn/recording.h"

namespace opscope::qnn {

// An optrace or a run trace, of either layout. Counters go straight to the builder.
void read_optrace(const InputFile& file, const ReadOptions& options, Profile& profile, TimelineBuilder& builder,
                  Recording& recording);

}  // namespace opscope::qnn
