#pragma once

#include <string>
#include <vector>

namespace opscope {

struct FoundRun {
  std::string place;               // The folder that holds its profiles, or their archive.
  std::vector<std::string> paths;  // What to open: the place itself, unless other runs lie below it.
};

// Takes each folder at or below `path` that holds profiles as a run of its own. In order of their names. Throws
// FileError, with the cause, when there is none.
std::vector<FoundRun> find_runs(const std::string& path);

}  // namespace opscope
