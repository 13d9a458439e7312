#include "io/zip_writer.h"

#include <archive.h>
#include <archive_entry.h>

#include <ctime>
#include <memory>

#include "base/error.h"

namespace opscope {

std::string zip_of(const std::vector<std::pair<std::string, std::string_view>>& files) {
  std::string zip;
  const std::unique_ptr<archive, decltype(&archive_write_free)> writer(archive_write_new(), archive_write_free);
  const auto check = [&](la_ssize_t status) {
    if (status >= 0 || status == ARCHIVE_WARN) return;
    const char* cause = archive_error_string(writer.get());
    throw Error(std::string("cannot write the zip archive: ") + (cause == nullptr ? "out of memory" : cause));
  };
  const auto append = [](archive* /*writer*/, void* bytes, const void* more, size_t size) {
    static_cast<std::string*>(bytes)->append(static_cast<const char*>(more), size);
    return static_cast<la_ssize_t>(size);
  };
  check(archive_write_set_format_zip(writer.get()));
  check(archive_write_set_bytes_in_last_block(writer.get(), 1));
  check(archive_write_open(writer.get(), &zip, nullptr, append, nullptr));
  for (const auto& [path, bytes] : files) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), path.c_str());
    archive_entry_set_size(entry.get(), std::ssize(bytes));
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
    check(archive_write_header(writer.get(), entry.get()));
    if (!bytes.empty()) check(archive_write_data(writer.get(), bytes.data(), bytes.size()));
  }
  check(archive_write_close(writer.get()));
  return zip;
}

}  // namespace opscope
