#pragma once

#include <functional>
#include <string_view>

namespace opscope {

struct Session;  // cli/common/session.h

// Where a command's output goes. Tests supply their own.
struct Console {
  std::function<void(std::string_view)> out;  // Throws Error if it cannot write.
  std::function<void(std::string_view)> err;
  bool out_is_terminal = false;
  bool err_is_terminal = false;
  bool colour = false;
  size_t width = 120;
  Session* session = nullptr;  // Set where a program asks many questions.
};

// Standard output and error, heeding NO_COLOR, TERM and COLUMNS.
Console system_console();

}  // namespace opscope
