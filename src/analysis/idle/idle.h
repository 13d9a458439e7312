#pragma once

#include "analysis/common/view.h"

namespace opscope {

View idle_view();

}  // namespace opscope
