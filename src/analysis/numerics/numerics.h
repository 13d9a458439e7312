#pragma once

#include "analysis/common/view.h"

namespace opscope {

View numerics_view();

}  // namespace opscope
