#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "catalog/span_class.h"

namespace opscope {

// A frame of Python code. The model writes one as PyTorch does: "train.py(32): __getitem__".
struct PythonFrame {
  std::string_view file;
  int64_t line = 0;
  std::string_view function;

  std::string text() const;
};

// Also takes a line of a traceback. Nothing for any other text, such as "<built-in method sum>".
std::optional<PythonFrame> parse_frame(std::string_view text);

// Whose code a frame is. A comprehension, which only carries on the function around it, counts as the framework's.
CodeOrigin origin_of_frame(std::string_view text);

}  // namespace opscope
