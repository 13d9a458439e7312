#pragma once

#include <string>

#include "readers/common/protobuf.h"

namespace opscope::paddle {

// Each gives an event's arguments as the JSON form has them, so that one decoder serves both. They throw BadMessage.
std::string device_arguments(const Message& device_event);
std::string operator_arguments(const Message& supplement);

}  // namespace opscope::paddle
