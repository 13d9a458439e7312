#pragma once

#include "readers/common/format.h"

namespace opscope {

// The Chrome traces that `opscope export` writes. One holds any number of profiles, from any source.
extern const Format kExportedFormat;

}  // namespace opscope
