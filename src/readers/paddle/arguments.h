#pragma once

#include "model/timeline.h"

namespace opscope::paddle {

// `json` is an event's arguments as the JSON form has them, without those that differ from call to call.
Details details_from(StringId category, StringId json, StringPool& strings);

}  // namespace opscope::paddle
