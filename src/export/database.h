#pragma once

#include <string>
#include <vector>

#include "analysis/common/view.h"

namespace opscope {

// Writes the tables that SQL offers as an SQLite file, and returns the warnings about the input.
std::vector<Warning> export_database(const Run& run, const Selection& selection, const std::string& path);

}  // namespace opscope
