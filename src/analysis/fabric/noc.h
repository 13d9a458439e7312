#pragma once

#include "analysis/common/view.h"

namespace opscope {

View noc_view();

}  // namespace opscope
