#include "readers/xplane/xplane.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "readers/chrome/trace_head.h"
#include "readers/xplane/forms.h"

namespace opscope {
namespace xplane {
namespace {

constexpr size_t kFirstNameBytes = 64;

// There is no magic number, but the first plane's name comes early.
bool is_protobuf(const InputFile& file, std::string_view head) {
  head = head.substr(0, kFirstNameBytes);
  if (!head.starts_with('\n') || !contains(head, "\x12")) return false;
  return contains(head, "/host:") || contains(head, "/device:") || contains(head, "Task Environment") ||
         file.base_name().ends_with(".xplane.pb");
}
bool is_protobuf(const InputFile& file) { return is_protobuf(file, file.open_bytes()->take(kFirstNameBytes)); }

bool sniff_xplane(const Sample& sample) {
  if (is_protobuf(sample.file, sample.bytes)) return true;
  const bool names_planes = contains(sample.text, "\"/host:CPU\"") || contains(sample.text, "\"/device:TPU:0\"") ||
                            (contains(sample.text, "\"highres-ticks\"") &&
                             (contains(sample.text, "/host:") || contains(sample.text, "/device:")));
  return names_planes && chrome::is_chrome_trace(sample);
}

std::string capture_of(const InputFile& file) {
  std::string_view name = file.base_name();
  for (const std::string_view ending : {".xplane.pb", ".trace.json", ".pb", ".json"}) {
    if (name.ends_with(ending)) return fmt::format("{}/{}", file.folder(), name.substr(0, name.size() - ending.size()));
  }
  return file.name();
}

// A capture's protobuf comes first, and then its JSON.
std::vector<std::vector<InputFile>> group_by_capture(const std::vector<InputFile>& files) {
  const auto is_extra_copy = [](const InputFile& file) { return file.base_name() == "perfetto_trace.json"; };
  std::set<std::string_view> folders;
  for (const InputFile& file : files) {
    if (!is_extra_copy(file)) folders.insert(file.folder());
  }
  std::map<std::string, std::vector<InputFile>, decltype(&natural_less)> captures(natural_less);
  for (const InputFile& file : files) {
    if (is_extra_copy(file) && folders.contains(file.folder())) continue;
    std::vector<InputFile>& capture = captures[capture_of(file)];
    capture.insert(is_protobuf(file) ? capture.begin() : capture.end(), file);
  }
  std::vector<std::vector<InputFile>> groups;
  groups.reserve(captures.size());
  for (auto& capture : captures) groups.push_back(std::move(capture.second));
  return groups;
}

Profile read_capture(const std::vector<InputFile>& files, const ReadOptions& options) {
  if (!is_protobuf(files.front())) return read_json(files.front(), options);
  if (is_protobuf(files.back())) return read_protobuf(files.front(), options);
  std::string cause = "it is cut off or damaged";
  try {
    Profile profile = read_protobuf(files.front(), options);
    const auto is_damage = [](const Warning& one) {
      return one.code == "trace.truncated" || one.code == "trace.damaged_message";
    };
    if (std::ranges::none_of(profile.warnings.all(), is_damage)) {
      if (options.progress != nullptr) options.progress->done += files.back().size();
      return profile;
    }
  } catch (const FileError& error) {
    cause = error.cause();
  }
  Profile profile = read_json(files.back(), options);
  profile.warnings.set_file(files.front().name());
  profile.warnings.report({"run.unreadable_file", fmt::format("The JSON beside it was read instead: {}.", cause)});
  return profile;
}

std::vector<Profile> read_xplane(const std::vector<InputFile>& files, const ReadOptions& options) {
  std::vector<Profile> profiles;
  profiles.push_back(read_capture(files, options));
  return profiles;
}

}  // namespace
}  // namespace xplane

const Format kXPlaneFormat{
    .name = "xplane", .sniff = xplane::sniff_xplane, .read = xplane::read_xplane, .regroup = xplane::group_by_capture};

}  // namespace opscope
