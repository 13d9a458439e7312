#pragma once

#include "analysis/common/view.h"

namespace opscope {

View roofline_view();

}  // namespace opscope
