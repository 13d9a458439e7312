#pragma once

#include <memory>
#include <vector>

#include "base/warning.h"
#include "model/graph.h"
#include "readers/graph/context_binary.h"
#include "readers/graph/file_bytes.h"

namespace opscope {

struct OnnxModel {
  std::shared_ptr<const FileBytes> bytes;  // What the binaries point into.
  Graph graph;
  std::vector<EmbeddedBinary> binaries;  // Of its EPContext nodes.
  GraphAttributes properties;
};

// Throws Malformed.
OnnxModel read_onnx(const InputFile& file, WarningLog& warnings);

}  // namespace opscope
