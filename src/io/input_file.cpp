#include "io/input_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/output_file.h"
#include "io/decompress.h"
#include "io/encoding.h"

namespace opscope {
namespace {

class StoredSource : public ByteSource {
 public:
  StoredSource(std::string name, const std::shared_ptr<Descriptor>& store, int64_t from, int64_t to, Progress* progress)
      : name_(std::move(name)),
        store_(store ? store : Descriptor::open(name_)),
        is_on_disk_(!store),
        at_(from),
        end_(to),
        progress_(progress) {}

  size_t read(char* buffer, size_t size) override {
    size = std::clamp<int64_t>(end_ - at_, 0, std::min<size_t>(size, INT32_MAX));
    read_at(at_, buffer, size);
    at_ += static_cast<int64_t>(size);
    if (size > 0 && at_ >= end_) refuse_if_rewritten();
    return size;
  }

  DeferredRead defer(size_t size) override {
    if (at_ + static_cast<int64_t>(size) >= end_) return {};
    return [this, size, from = std::exchange(at_, at_ + static_cast<int64_t>(size))](char* buffer) {
      read_at(from, buffer, size);
      refuse_if_rewritten();  // The end of the file may have been read already.
    };
  }

 private:
  void read_at(int64_t from, char* buffer, size_t size) const {
    if (progress_ != nullptr && progress_->cancelled) throw FileError(name_, "loading was cancelled");
    for (size_t done = 0; done < size;) {
      const ssize_t count = pread(store_->number(), buffer + done, size - done, from + static_cast<int64_t>(done));
      if (count < 0 && errno != EINTR) throw_system_error(name_, "cannot read");
      if (count == 0) throw FileError(name_, "the file shrank while it was being read");
      done += std::max<ssize_t>(count, 0);
    }
    if (progress_ != nullptr) progress_->done += static_cast<int64_t>(size);
  }

  static std::pair<int64_t, int64_t> size_and_change_time(const Descriptor& file) {
    struct stat status {};
    fstat(file.number(), &status);
    return {status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
  }

  // From the start, the middle and near the end, where a writer may take back a few bytes before it goes on.
  std::string samples(int64_t size) const {
    constexpr int64_t kSampleBytes = 512, kTakenBack = 64;
    std::string all;
    for (const int64_t from : {int64_t{0}, size / 2, size - kTakenBack - kSampleBytes}) {
      const int64_t count = std::min(kSampleBytes, size - kTakenBack - from);
      if (!is_on_disk_ || from < 0 || count <= 0) continue;
      std::string sample(count, '\0');
      if (pread(store_->number(), sample.data(), sample.size(), from) == count) all += sample;
    }
    return all;
  }

  // A file that only grew, as a log does, was read as it stood.
  void refuse_if_rewritten() const {
    const auto [size, changed] = size_and_change_time(*store_);
    if (!is_on_disk_ || changed == at_opening_.second) return;
    if (size <= at_opening_.first || samples(at_opening_.first) != samples_at_opening_)
      throw FileError(name_, "the file changed while it was being read");
  }

  std::string name_;
  std::shared_ptr<Descriptor> store_;
  bool is_on_disk_;
  std::pair<int64_t, int64_t> at_opening_ = size_and_change_time(*store_);
  std::string samples_at_opening_ = samples(at_opening_.first);
  int64_t at_;
  int64_t end_;
  Progress* progress_;
};

}  // namespace

std::string_view InputFile::base_name() const {
  std::string_view base = std::string_view(name_).substr(name_.rfind('/') + 1);
  for (const std::string_view suffix : {".gz", ".zst", ".zstd"}) {
    if (base.ends_with(suffix)) base.remove_suffix(suffix.size());
  }
  return base;
}

std::string_view InputFile::folder() const {
  const size_t slash = name_.rfind('/');
  return std::string_view(name_).substr(0, slash == std::string::npos ? 0 : slash);
}

InputFile InputFile::renamed(std::string name) const {
  InputFile link = *this;
  link.name_ = std::move(name);
  return link;
}

std::optional<InputFile> InputFile::neighbour(std::string_view path) const {
  const std::string name = name_.substr(0, name_.rfind('/') + 1).append(path);
  if (is_on_disk()) {
    std::error_code absent;
    const auto size = static_cast<int64_t>(std::filesystem::file_size(name, absent));
    return absent ? std::nullopt : std::optional(InputFile(name, size));
  }
  if (!members_) return std::nullopt;
  // Of two members with one name, unpacking leaves the later.
  const auto after = std::ranges::upper_bound(*members_, name, {}, &InputFile::name_);
  return after != members_->begin() && after[-1].name_ == name ? std::optional(after[-1]) : std::nullopt;
}

void InputFile::make_neighbours(std::vector<InputFile>& members) {
  const auto sorted = std::make_shared<std::vector<InputFile>>(members);
  std::ranges::stable_sort(*sorted, {}, &InputFile::name_);
  for (InputFile& member : members) member.members_ = sorted;
}

std::unique_ptr<ByteSource> InputFile::open_stored(Progress* progress, int64_t from) const {
  return std::make_unique<StoredSource>(name_, store_, offset_ + from, offset_ + size_, progress);
}

std::unique_ptr<ByteSource> InputFile::open_bytes(Progress* progress) const {
  return decompressed(open_stored(progress), name_);
}

std::unique_ptr<ByteSource> InputFile::open_text(Progress* progress) const {
  return with_line_feeds(as_utf8(open_bytes(progress)));
}

void Spool::write(std::string_view bytes) {
  if (!write_all(store_->number(), bytes)) {
    throw_system_error("temporary folder", "cannot write (TMPDIR names another folder)");
  }
  size_ += static_cast<int64_t>(bytes.size());
}

InputFile Spool::finish(std::string name) {
  const int64_t offset = std::exchange(finished_, size_);
  return {std::move(name), store_, offset, size_ - offset};
}

}  // namespace opscope
