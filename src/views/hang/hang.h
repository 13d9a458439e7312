#pragma once

#include "views/common/view.h"

namespace opscope {

View hang_view();

}  // namespace opscope
