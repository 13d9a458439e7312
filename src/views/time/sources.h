#pragma once

#include "views/common/view.h"

namespace opscope {

View sources_view();

}  // namespace opscope
