#pragma once

#include <span>

#include "readers/common/format.h"

namespace opscope {

// The list of formats. The first whose sniff accepts a file reads it.
std::span<const Format* const> all_formats();

}  // namespace opscope
