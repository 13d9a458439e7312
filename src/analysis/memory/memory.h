#pragma once

#include "analysis/common/view.h"

namespace opscope {

View memory_view();

}  // namespace opscope
