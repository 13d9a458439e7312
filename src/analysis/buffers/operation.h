#pragma once

#include "analysis/common/view.h"

namespace opscope {

View operation_view();

}  // namespace opscope
