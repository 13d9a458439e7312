#include "io/listing.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <set>

#include "base/error.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

InputFile spool_stream(int descriptor, const std::string& name) {
  Spool spool;
  std::array<char, 1 << 16> buffer;
  while (const ssize_t count = ::read(descriptor, buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) throw_system_error(name, "cannot read");
    if (count > 0) spool.write({buffer.data(), static_cast<size_t>(count)});
  }
  return spool.finish(name);
}

class FolderWalk {
 public:
  explicit FolderWalk(WarningLog& warnings) : warnings_(warnings) {}

  std::error_code visit(const fs::path& folder) {
    std::error_code error;
    // Links to folders are followed, but each folder is entered once.
    if (!entered_.insert(fs::canonical(folder, error)).second) return {};
    std::set<fs::path> entries;
    for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator();
         next.increment(error)) {
      entries.insert(next->path());
    }
    for (const fs::path& entry : entries) visit_entry(entry);
    return error;
  }

  std::vector<InputFile> files;

 private:
  void visit_entry(const fs::path& path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (fs::is_directory(status) && !path.filename().string().starts_with('.')) {
      error = visit(path);
    } else if (fs::is_regular_file(status)) {
      const auto size = static_cast<int64_t>(fs::file_size(path, error));
      if (!error) files.emplace_back(path.string(), size);
    }
    if (!error) return;
    warnings_.set_file(path.string());
    warnings_.report({"run.unreadable_file", "Left out: " + error.message() + "."});
  }

  WarningLog& warnings_;
  std::set<fs::path> entered_;
};

}  // namespace

std::vector<InputFile> list_files(const std::string& path, WarningLog& warnings) {
  if (path == "-") return {spool_stream(STDIN_FILENO, "standard input")};
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) throw FileError(path, "cannot open: " + error.message());
  if (fs::is_fifo(status) || fs::is_socket(status)) return {spool_stream(Descriptor::open(path)->number(), path)};
  if (fs::is_directory(status)) {
    FolderWalk walk(warnings);
    error = walk.visit(path);
    if (error) throw FileError(path, "cannot open: " + error.message());
    return std::move(walk.files);
  }
  if (!fs::is_regular_file(status)) throw FileError(path, "not a profile: it is a device, not a file");
  return {InputFile(path, static_cast<int64_t>(fs::file_size(path, error)))};
}

}  // namespace opscope
