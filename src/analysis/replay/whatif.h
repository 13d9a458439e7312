#pragma once

#include "analysis/common/view.h"

namespace opscope {

View whatif_view();

}  // namespace opscope
