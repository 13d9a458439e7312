#pragma once

#include "io/json.h"
#include "model/timeline.h"

namespace opscope {

// Addresses and thread ids are unsigned, and only their bits matter.
std::optional<int64_t> parse_address(std::string_view text);

// A kernel's launch as the profilers built on CUPTI write it. They differ only in their name for the occupancy.
KernelDetails kernel_details(const Json& all, std::string_view occupancy_key, StringPool& strings);

}  // namespace opscope
