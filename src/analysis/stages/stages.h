#pragma once

#include "analysis/common/view.h"

namespace opscope {

View stages_view();

}  // namespace opscope
