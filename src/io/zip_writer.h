#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opscope {

// A zip archive of these files, each a path and its bytes. Throws Error.
std::string zip_of(const std::vector<std::pair<std::string, std::string_view>>& files);

}  // namespace opscope
