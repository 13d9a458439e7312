#pragma once

#include "analysis/common/view.h"

namespace opscope {

View summary_view();

}  // namespace opscope
