#pragma once

#include "views/common/view.h"

namespace opscope {

View serving_view();

}  // namespace opscope
