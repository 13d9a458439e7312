#pragma once

#include "analysis/common/view.h"

namespace opscope {

View critical_path_view();

}  // namespace opscope
