#pragma once

#include "readers/common/format.h"

namespace opscope {

// What rocprofv3 writes, as a rocpd database, CSV files or JSON; and the older rpd.
extern const Format kRocprofFormat;

}  // namespace opscope
