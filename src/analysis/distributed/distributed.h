#pragma once

#include "analysis/common/view.h"

namespace opscope {

View distributed_view();

}  // namespace opscope
