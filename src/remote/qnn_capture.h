#pragma once

#include <functional>
#include <string>
#include <vector>

#include "remote/qnn_capture_plan.h"

namespace opscope {

struct CapturedPartition {
  std::string binary;
  std::string optrace;
  std::string summary;
  int64_t zero_inputs = 0;  // That came from no given file.
};

// Profiles each QNN partition of a .pte on an Android device. `show` gets each command as a shell would take it; with
// `is_dry` nothing else happens. Throws Error, naming the step that failed.
std::vector<CapturedPartition> capture_qnn(QnnCaptureRequest request,
                                           const std::function<void(const std::string&)>& show);

}  // namespace opscope
