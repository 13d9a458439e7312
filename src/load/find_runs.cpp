#include "load/find_runs.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/text.h"
#include "load/discovery.h"

namespace opscope {
namespace {

// A source may be a file, a folder of files, or a member of an archive, whose name continues the archive's.
std::string place_of(const Source& source, const std::string& top) {
  std::error_code ignored;
  std::filesystem::path place = std::filesystem::path(source.name).parent_path();
  while (place.native().size() > top.size() && !std::filesystem::exists(place, ignored)) place = place.parent_path();
  return place.native().size() > top.size() ? place.string() : top;
}

}  // namespace

std::vector<FoundRun> find_runs(const std::string& path) {
  const std::string top = path.substr(0, std::max<size_t>(1, path.find_last_not_of('/') + 1));
  WarningLog repeated_when_opened;
  std::map<std::string, std::vector<std::string>, decltype(&natural_less)> files_by_place(natural_less);
  for (const Source& source : discover(top, nullptr, repeated_when_opened)) {
    std::vector<std::string>& own = files_by_place[place_of(source, top)];
    std::error_code ignored;
    if (std::filesystem::exists(source.name, ignored)) {
      own.push_back(source.name);
    } else {
      for (const InputFile& file : source.files) own.push_back(file.name());
    }
  }
  std::vector<FoundRun> runs;
  for (const auto& found : files_by_place) {
    const auto lies_below = [&](const auto& other) { return other.first.starts_with(found.first + '/'); };
    runs.push_back(
        {found.first, std::ranges::any_of(files_by_place, lies_below) ? found.second : std::vector{found.first}});
  }
  return runs;
}

}  // namespace opscope
