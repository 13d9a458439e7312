#pragma once

#include <vector>

#include "base/warning.h"
#include "io/input_file.h"

namespace opscope {

// The file at `path`; every file below it if it is a folder; standard input if it is "-". Throws FileError.
std::vector<InputFile> list_files(const std::string& path, WarningLog& warnings);

}  // namespace opscope
