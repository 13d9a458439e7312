#pragma once

#include <string>
#include <string_view>
#include <vector>

// Text measured in terminal cells. All of it has been through printable().

namespace opscope {

size_t display_width(std::string_view text);

// At most `width` cells, with an ellipsis for what is cut from the end or, for a path, from the middle.
std::string fitted(std::string_view text, size_t width);
std::string fitted_path(std::string_view text, size_t width);

std::string padded(std::string_view text, size_t width, bool align_right);

// Lines of at most `width` cells, broken at spaces where there are any.
std::vector<std::string> wrapped(std::string_view text, size_t width);

// Colours text, or leaves it alone.
struct Paint {
  bool enabled = false;

  std::string with(std::string_view code, std::string_view text) const;
  std::string bold(std::string_view text) const { return with("1", text); }
  std::string faint(std::string_view text) const { return with("2", text); }
};

}  // namespace opscope
