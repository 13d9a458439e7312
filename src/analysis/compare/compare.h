#pragma once

#include "analysis/common/view.h"

namespace opscope {

View compare_view();

}  // namespace opscope
