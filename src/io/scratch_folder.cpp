#include "io/scratch_folder.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/output_file.h"

namespace opscope {

ScratchFolder::ScratchFolder() {
  std::error_code ignored;
  path_ = (std::filesystem::temp_directory_path(ignored) / "opscope-XXXXXX").string();
  if (ignored || mkdtemp(path_.data()) == nullptr) {
    throw_system_error("temporary folder", "cannot write (TMPDIR names another folder)");
  }
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::copy(const InputFile& file, std::string_view name, Progress* progress) const {
  std::string path = fmt::format("{}/{}", path_, name);
  const std::unique_ptr<ByteSource> source = file.open_bytes(progress);
  OutputFile out(path);
  for (std::string block; !(block = source->take(1 << 20)).empty();) out.write(block);
  if (!source->damage().empty()) throw FileError(file.name(), fmt::format("it is damaged: {}", source->damage()));
  out.commit();
  return path;
}

}  // namespace opscope
