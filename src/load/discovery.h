#pragma once

#include <vector>

#include <string>
#include "readers/common/format.h"

namespace opscope {

// Files that one format reads together.
struct Source {
  const Format* format = nullptr;
  std::string name;
  std::vector<InputFile> files;
};

// The sources at a path, in order of their names. Throws FileError, with the cause, when there is none.
std::vector<Source> discover(const std::string& path, Progress* progress, WarningLog& warnings);

// Lets each format that wants to regroup its files do so, over all the paths of a run.
void regroup_sources(std::vector<Source>& sources);

}  // namespace opscope
