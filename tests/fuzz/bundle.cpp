#include "fuzz/bundle.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/text.h"

namespace opscope::test {
namespace {

constexpr std::string_view kFileMark = "\n@@FILE ";

std::filesystem::path path_within(std::filesystem::path folder, std::string_view name) {
  constexpr size_t kLongestName = 200;
  for (const std::string_view part : split(name.substr(0, std::min(name.find('\0'), kLongestName)), '/')) {
    if (!part.empty() && part != "..") folder /= part;
  }
  return folder;
}

}  // namespace

std::vector<BundledFile> unbundle(std::string_view bundle) {
  std::vector<BundledFile> files;
  for (size_t at = bundle.find(kFileMark); at != bundle.npos;) {
    const size_t name = at + kFileMark.size(), name_end = bundle.find('\n', name);
    if (name_end == bundle.npos) break;
    at = bundle.find(kFileMark, name_end + 1);
    files.push_back({std::string(bundle.substr(name, name_end - name)),
                     std::string(bundle.substr(name_end + 1, at - name_end - 1))});
  }
  return files;
}

std::string bundle_of(const std::vector<BundledFile>& files) {
  std::string bundle;
  for (const BundledFile& file : files) bundle.append(kFileMark).append(file.name).append("\n").append(file.content);
  return bundle;
}

void write_bundle(std::string_view bundle, const std::string& folder) {
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  for (const BundledFile& file : unbundle(bundle)) {
    const std::filesystem::path path = path_within(folder, file.name);
    std::error_code name_is_taken;
    std::filesystem::create_directories(path.parent_path(), name_is_taken);
    std::ofstream(path, std::ios::binary) << file.content;
  }
}

}  // namespace opscope::test
