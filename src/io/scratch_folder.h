#pragma once

#include "io/input_file.h"

namespace opscope {

// A private folder in the temporary folder. It goes, with all in it, when this object does.
class ScratchFolder {
 public:
  // Throws FileError.
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }
  // Decompresses the file into it, and returns the copy's path.
  std::string copy(const InputFile& file, std::string_view name, Progress* progress) const;

 private:
  std::string path_;
};

}  // namespace opscope
