#pragma once

#include "analysis/common/view.h"

namespace opscope {

View advise_view();

}  // namespace opscope
