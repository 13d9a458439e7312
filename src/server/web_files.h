#pragma once

#include <string_view>
#include <vector>

namespace opscope {

struct WebFile {
  std::string_view path;  // As "/index.html".
  std::string_view content;
};

// The built web app, which cmake/EmbedWeb.cmake puts in the program.
const std::vector<WebFile>& web_files();

}  // namespace opscope
