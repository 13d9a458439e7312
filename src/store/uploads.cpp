#include "store/uploads.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "base/error.h"
#include "base/json_writer.h"
#include "base/output_file.h"
#include "base/text.h"
#include "io/input_file.h"
#include "io/json.h"
#include "store/data_folder.h"

namespace opscope {
namespace {

constexpr int kUploadFormat = 1;
constexpr size_t kLongestUploadPath = 1024;
constexpr size_t kWriteBytes = 1 << 20;
constexpr const char* kRecordName = "/upload.json";
constexpr const char* kIncompleteName = "/incomplete";

void check_upload_path(const std::string& path) {
  const auto is_name = [](std::string_view part) { return !part.empty() && part != "." && part != ".."; };
  if (path.empty() || path.size() > kLongestUploadPath || path.find('\0') != path.npos ||
      !std::ranges::all_of(split(path, '/'), is_name)) {
    throw Error(
        fmt::format("'{}' cannot be a path in an upload: it must be relative, without '..', and at most {} bytes",
                    path.substr(0, 200).c_str(), kLongestUploadPath));
  }
}

void make_folders(const std::filesystem::path& folder, const std::string& shown_as) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw FileError(shown_as, "cannot store it: " + error.message());
}

// The mark goes last, so that a sweep finishes the job if this is cut short.
std::error_code delete_upload_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::remove_all(folder + "/files", error);
  if (!error) std::filesystem::remove_all(folder, error);
  return error;
}

std::vector<std::filesystem::path> upload_folders(const std::string& uploads_folder) {
  std::vector<std::filesystem::path> folders;
  std::error_code error;
  for (std::filesystem::directory_iterator next(uploads_folder, error), end; !error && next != end;
       next.increment(error)) {
    folders.push_back(next->path());
  }
  return folders;
}

Json read_upload_record(const InputFile& file) try {
  return Json::parse(file.open_stored()->take(file.size())).value_or(Json());
} catch (const FileError&) {
  return {};
}

}  // namespace

IncomingUpload::IncomingUpload(const std::string& uploads_folder, std::string name)
    : record_{random_hex(6), std::move(name)}, folder_(uploads_folder + "/" + record_.id) {
  record_.files = folder_ + "/files";
  record_.created = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  make_folders(uploads_folder, uploads_folder);
  if (::mkdir(folder_.c_str(), 0700) != 0) throw_system_error(uploads_folder, "cannot store the upload");
  const int mark = ::open((folder_ + kIncompleteName).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (mark < 0) {
    const int cause = errno;
    ::rmdir(folder_.c_str());
    errno = cause;
    throw_system_error(uploads_folder, "cannot store the upload");
  }
  lock_ = std::make_shared<Descriptor>(mark);
  ::flock(mark, LOCK_EX);
}

KeptUpload IncomingUpload::record() const {
  KeptUpload now = record_;
  now.bytes = bytes_;
  return now;
}

void IncomingUpload::require_open() const {
  if (ended_) throw FileError(record_.name, "the upload has ended");
}

std::shared_ptr<Descriptor> IncomingUpload::create_file(const std::string& path) {
  check_upload_path(path);
  const std::lock_guard lock(mutex_);
  require_open();
  const std::filesystem::path place = record_.files + "/" + path;
  make_folders(place.parent_path(), path);
  const int number = ::open(place.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (number < 0) throw_system_error(path, "cannot store it");
  ++files_arriving_;
  return std::make_shared<Descriptor>(number);
}

void IncomingUpload::add_file(const std::string& path, const ByteStream& content) {
  const std::shared_ptr<Descriptor> file = create_file(path);
  std::string waiting;
  const auto flush = [&] {
    require_open();
    if (!write_all(file->number(), waiting)) throw_system_error(path, "cannot store it");
    bytes_ += std::ssize(waiting);
    waiting.clear();
  };
  content([&](std::string_view piece) {
    waiting += piece;
    if (waiting.size() >= kWriteBytes) flush();
  });
  flush();
  --files_arriving_;  // A file that failed stays counted, so its upload can never be kept.
}

void IncomingUpload::keep() {
  const std::lock_guard lock(mutex_);
  require_open();
  if (files_arriving_ > 0) throw FileError(record_.name, "one of its files has not arrived whole");
  std::string text;
  JsonWriter out(text);
  out.begin_object().key("format").integer(kUploadFormat).key("name").text(record_.name);
  out.key("bytes").integer(bytes_).key("created_ns").integer(record_.created).end_object();
  if (!write_all(lock_->number(), text + '\n') || ::fsync(lock_->number()) != 0 ||
      ::rename((folder_ + kIncompleteName).c_str(), (folder_ + kRecordName).c_str()) != 0) {
    throw_system_error(record_.name, "cannot store it");
  }
  ended_ = true;
}

void IncomingUpload::discard() {
  const std::lock_guard lock(mutex_);
  if (!ended_.exchange(true)) delete_upload_folder(folder_);
}

std::vector<KeptUpload> list_uploads(const std::string& uploads_folder, std::vector<std::string>& skipped) {
  std::vector<KeptUpload> uploads;
  for (const std::filesystem::path& folder : upload_folders(uploads_folder)) {
    std::error_code absent;
    const std::string path = folder.string() + kRecordName;
    const auto size = static_cast<int64_t>(std::filesystem::file_size(path, absent));
    if (absent) continue;
    const Json record = read_upload_record(InputFile(path, size));
    if (record["format"].integer() != kUploadFormat) {
      skipped.push_back(folder);
      continue;
    }
    uploads.push_back({folder.filename(), record["name"].text, folder / "files", record["bytes"].integer().value_or(0),
                       record["created_ns"].integer().value_or(0)});
  }
  std::ranges::sort(uploads, {}, [](const KeptUpload& upload) { return std::tie(upload.created, upload.id); });
  return uploads;
}

void sweep_uploads(const std::string& uploads_folder) {
  for (const std::filesystem::path& folder : upload_folders(uploads_folder)) {
    const std::string path = folder.string() + kIncompleteName;
    const int number = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (number < 0) continue;
    const Descriptor mark(number);
    // The lock also comes free when an upload is kept, but by then its mark is gone.
    if (::flock(number, LOCK_EX | LOCK_NB) == 0 && ::access(path.c_str(), F_OK) == 0) delete_upload_folder(folder);
  }
}

void remove_upload(const std::string& uploads_folder, const std::string& id) {
  const std::string folder = uploads_folder + "/" + id;
  if (::rename((folder + kRecordName).c_str(), (folder + kIncompleteName).c_str()) != 0 && errno != ENOENT) {
    throw_system_error(folder, "cannot remove it");
  }
  if (const std::error_code error = delete_upload_folder(folder)) {
    throw FileError(folder, "cannot remove it: " + error.message());
  }
}

}  // namespace opscope
