#include "remote/sync.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "io/descriptor.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStateHeading = "opscope sync 1\n";

// The hidden folder of a copy. Its file `complete` lists the versions that the copy holds, and is absent meanwhile.
class SyncState {
 public:
  explicit SyncState(const std::string& folder) : folder_(folder), hidden_(folder_ / ".opscope-sync") {
    std::ifstream in(hidden_ / "complete", std::ios::binary);
    const std::string text(std::istreambuf_iterator<char>(in), {});
    is_complete = text.starts_with(kStateHeading);
    if (!is_complete) return;
    for (const std::string_view version : split(std::string_view(text).substr(kStateHeading.size()), '\0'))
      versions_.emplace(version);
  }

  bool holds(const RemoteFile& file) const {
    std::error_code absent;
    return versions_.contains(version_of(file)) &&
           fs::file_size(folder_ / file.path, absent) == static_cast<uintmax_t>(file.bytes);
  }

  // Named by version, so that only the very same file is resumed.
  fs::path arriving(const RemoteFile& file) const {
    return hidden_ / fmt::format("{:016x}.part", std::hash<std::string>()(version_of(file)));
  }
  const fs::path& hidden() const { return hidden_; }

  void commit(const RemoteRun& run, const std::vector<const RemoteFile*>& arrived) const {
    fs::remove(hidden_ / "complete");
    for (const RemoteFile* file : arrived) {
      fs::create_directories((folder_ / file->path).parent_path());
      fs::rename(arriving(*file), folder_ / file->path);
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(hidden_)) fs::remove(entry.path());
    std::string text(kStateHeading);
    for (const RemoteFile& file : run.files) text += version_of(file) + '\0';
    write_file(hidden_ / "complete", text);
  }

  bool is_complete = false;

 private:
  static std::string version_of(const RemoteFile& file) {
    return fmt::format("{} {} {}", file.bytes, file.modified, file.path);
  }

  fs::path folder_;
  fs::path hidden_;
  std::set<std::string> versions_;
};

int64_t arrived_bytes(const fs::path& path, int64_t most) {
  std::error_code absent;
  const uintmax_t size = fs::file_size(path, absent);
  return absent ? 0 : std::min<int64_t>(size, most);
}

// The files follow each other bare, each with a line that says what it is once it has been sent.
class Download {
 public:
  Download(const RemotePlace& place, std::string script, Progress& progress)
      : place_(place), progress_(progress), ssh_(cancellable(place, std::move(script), progress)) {
    while (!next_line().ends_with(kStart)) {
    }
  }

  static constexpr std::string_view kStart = "opscope-files";

  void receive(const RemoteFile& file, const fs::path& into, int64_t from) {
    std::ofstream out(into, std::ios::binary | std::ios::app);
    for (int64_t left = file.bytes - from; left > 0 && out;) {
      const size_t count = read(buffer_.data(), std::min<int64_t>(left, std::ssize(buffer_)), into);
      out.write(buffer_.data(), count).flush();
      left -= count;
      progress_.done += count;
    }
    if (!out) throw FileError(into, fmt::format("cannot write: {}", std::strerror(errno)));
    if (next_line(into) != fmt::format("{} {}", file.bytes, file.modified)) fail_changed(into);
  }

 private:
  static Program cancellable(const RemotePlace& place, std::string script, const Progress& progress) {
    Program program = remote_script(place, std::move(script));
    program.cancelled = &progress.cancelled;
    return program;
  }

  [[noreturn]] void fail_changed(const fs::path& partial) const {
    if (!partial.empty()) fs::remove(partial);
    throw FileError(place_.host + ":" + place_.path,
                    "a file changed while it was copied; fetch again once the run has ended");
  }

  size_t read(char* into, size_t most, const fs::path& partial) {
    if (const size_t count = ssh_.read(into, most)) return count;
    const ProgramResult result = ssh_.finish();
    if (result.succeeded()) fail_changed(partial);
    fail_remotely(place_, result);
  }

  std::string next_line(const fs::path& partial = {}) {
    constexpr size_t kLongest = 4096;
    std::string line;
    for (char c = 0; line.size() < kLongest && read(&c, 1, partial) == 1 && c != '\n';) line += c;
    return line;
  }

  const RemotePlace& place_;
  Progress& progress_;
  Process ssh_;
  std::vector<char> buffer_ = std::vector<char>(256 << 10);
};

}  // namespace

std::string_view state_name(CopyState state) {
  static constexpr std::array<std::string_view, 4> kNames = {"not fetched", "incomplete", "stale", "up to date"};
  return kNames.at(static_cast<size_t>(state));
}

std::string usual_copy_folder(const std::string& root, const RemotePlace& place, const RemoteRun& run) {
  fs::path folder =
      fs::path(root) / "remote" / (place.port ? fmt::format("{}_{}", place.host, *place.port) : place.host);
  for (const std::string_view part : split(run.folder, '/')) {
    if (!part.empty() && part != "." && part != "..") folder /= part;
  }
  return folder;
}

CopyState state_of_copy(const RemoteRun& run, const std::string& folder) {
  const SyncState state(folder);
  if (!state.is_complete) return fs::exists(state.hidden()) ? CopyState::kPartial : CopyState::kAbsent;
  return std::ranges::all_of(run.files, [&](const RemoteFile& file) { return state.holds(file); }) ? CopyState::kCurrent
                                                                                                   : CopyState::kStale;
}

SyncResult sync_run(const RemotePlace& place, const RemoteRun& run, const std::string& folder, Progress& progress) try {
  fs::create_directories(SyncState(folder).hidden());
  const std::shared_ptr<Descriptor> lock = Descriptor::open(SyncState(folder).hidden());
  if (::flock(lock->number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw FileError(folder, "another fetch is writing to it");
  const SyncState state(folder);
  std::vector<const RemoteFile*> wanted;
  SyncResult result;
  std::string script =
      fmt::format("{}cd {} || exit 1\necho {}\n", describe_function(), shell_word(run.folder), Download::kStart);
  for (const RemoteFile& file : run.files) {
    if (state.holds(file)) continue;
    wanted.push_back(&file);
    const int64_t from = arrived_bytes(state.arriving(file), file.bytes);
    const std::string word = shell_word("./" + file.path);
    if (from < file.bytes)
      script += fmt::format("[ -r {0} ] || {{ echo cannot read {0} >&2; exit 1; }}\ntail -c +{1} {0} | head -c {2}\n",
                            word, from + 1, file.bytes - from);
    script += fmt::format("describe {}; echo\n", word);
    result = {result.files + 1, result.bytes + file.bytes - from};
  }
  progress.total += result.bytes;
  if (!wanted.empty()) {
    Download download(place, std::move(script), progress);
    for (const RemoteFile* file : wanted)
      download.receive(*file, state.arriving(*file), arrived_bytes(state.arriving(*file), file->bytes));
  }
  state.commit(run, wanted);
  return result;
} catch (const fs::filesystem_error& error) {
  throw FileError(error.path1(), "cannot write: " + error.code().message());
}

}  // namespace opscope
