#include "remote/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <span>

#include "base/numbers.h"
#include "base/text.h"
#include "load/run_names.h"

namespace opscope {
namespace {

constexpr std::string_view kStart = "opscope-listing";

bool stays_inside(std::string_view path) {
  return std::ranges::none_of(split(path, '/'),
                              [](std::string_view part) { return part.empty() || part == "." || part == ".."; });
}

// "SIZE TIME ./PATH"
std::optional<RemoteFile> parse_listed(std::string_view entry) {
  const size_t first = entry.find(' '), second = entry.find(" ./");
  if (second == entry.npos || first >= second) return std::nullopt;
  RemoteFile file{std::string(entry.substr(second + 3)), parse_integer(entry.substr(0, first)).value_or(-1),
                  std::string(entry.substr(first + 1, second - first - 1))};
  return file.bytes >= 0 && stays_inside(file.path) ? std::optional(std::move(file)) : std::nullopt;
}

// A file goes to the innermost run whose folder holds it.
std::vector<RemoteRun> runs_among(const std::vector<RemoteFile>& files, const std::string& root) {
  std::map<std::string, RemoteRun, std::less<>> by_folder;
  for (const RemoteFile& file : files) {
    if (const std::optional<std::string_view> folder = run_folder_by_name(file.path)) by_folder[std::string(*folder)];
  }
  if (by_folder.empty() && !files.empty()) by_folder[""];
  for (const RemoteFile& file : files) {
    std::string_view folder = file.path;
    do {
      folder = folder.substr(0, folder.rfind('/') == folder.npos ? 0 : folder.rfind('/'));
    } while (!folder.empty() && !by_folder.contains(folder));
    const auto run = by_folder.find(folder);
    if (run == by_folder.end() || is_never_read(file.path)) continue;
    run->second.files.push_back({file.path.substr(folder.empty() ? 0 : folder.size() + 1), file.bytes, file.modified});
    run->second.bytes += file.bytes;
    run->second.modified = std::max(run->second.modified, parse_scaled(file.modified, 0).value_or(0));
  }
  std::vector<RemoteRun> runs;
  for (auto& [folder, run] : by_folder) {
    run.name = folder.empty() ? "." : folder;
    run.folder = fmt::format("{}/{}", root, folder);
    runs.push_back(std::move(run));
  }
  std::ranges::stable_sort(runs, std::greater<>(), &RemoteRun::modified);
  return runs;
}

}  // namespace

std::string_view describe_function() {
  return R"sh(if find /dev/null -printf '' 2>/dev/null; then
  gnu=1; describe() { find -L "$1" -prune -printf '%s %T@'; }
else
  gnu=; describe() { printf %s "$(stat -L -c '%s %Y' "$1" 2>/dev/null || stat -L -f '%z %m' "$1")"; }
fi
)sh";
}

std::vector<RemoteRun> list_remote_runs(const RemotePlace& place) {
  // A login script may print a greeting, so the listing marks its start.
  const std::string script = fmt::format(R"sh({}p={}
if [ -d "$p" ]; then cd "$p" || exit 1; p=.
elif [ -f "$p" ]; then cd "${{p%/*}}/" || exit 1; p=./${{p##*/}}
else echo "there is no such file or folder" >&2; exit 1; fi
printf '{}%s\0' "$PWD"
if [ "$gnu" ]; then find -L "$p" -type d -name '.?*' -prune -o -type f -printf '%s %T@ %p\0'
else find -L "$p" -type d -name '.?*' -prune -o -type f -print | while IFS= read -r f; do describe "$f"; printf ' %s\0' "$f"; done; fi
exit 0
)sh",
                                         describe_function(), remote_path_word(place), kStart);
  const ProgramResult result = run_program(remote_script(place, script));
  const size_t start = result.output.find(kStart);
  if (!result.succeeded() || start == std::string::npos) fail_remotely(place, result);
  const std::vector<std::string_view> entries =
      split(std::string_view(result.output).substr(start + kStart.size()), '\0');
  std::vector<RemoteFile> files;
  for (const std::string_view entry : std::span(entries).subspan(1)) {
    if (std::optional<RemoteFile> file = parse_listed(entry)) files.push_back(std::move(*file));
  }
  std::ranges::sort(files, {}, &RemoteFile::path);
  return runs_among(files, std::string(entries.front()));
}

}  // namespace opscope
