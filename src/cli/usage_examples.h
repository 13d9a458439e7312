#pragma once

#include <string>
#include <string_view>

namespace opscope {

// Command lines that show how a command is used, a line each. The tests run them.
std::string usage_examples(std::string_view command);

}  // namespace opscope
