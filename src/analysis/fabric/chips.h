#pragma once

#include "analysis/common/view.h"

namespace opscope {

View topology_view();

}  // namespace opscope
