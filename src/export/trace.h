#pragma once

#include <string>
#include <vector>

#include "analysis/common/view.h"

namespace opscope {

// Writes the selected ranks and steps as one Chrome trace, and returns the warnings about the input.
std::vector<Warning> export_trace(const Run& run, const Selection& selection, const std::string& path);

}  // namespace opscope
