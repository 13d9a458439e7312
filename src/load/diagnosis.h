#pragma once

#include <string>

#include "readers/common/format.h"

namespace opscope {

// Why no format reads a file.
struct Diagnosis {
  std::string cause;
  bool meant_as_profile = false;  // Worth a warning when it lies beside files that are read.
};

// `damage` is what reading the sample showed of the file's compression.
Diagnosis diagnose(const Sample& sample, std::string_view damage);

}  // namespace opscope
