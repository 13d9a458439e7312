#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

// The name that `word` is most likely a slip for, in any letter case; null if none is close. The names are lower-case.
std::optional<std::string> nearest_name(std::string_view word, const std::vector<std::string>& names);

}  // namespace opscope
