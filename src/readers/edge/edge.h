#pragma once

#include "readers/common/format.h"

namespace opscope {

// The profiles of runtimes for inference: ExecuTorch's ETDump, and ONNX Runtime's JSON.
extern const Format kEtDumpFormat;
extern const Format kOnnxRuntimeFormat;

}  // namespace opscope
