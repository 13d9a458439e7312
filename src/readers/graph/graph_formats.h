#pragma once

#include <memory>
#include <vector>

#include "readers/common/format.h"
#include "readers/graph/context_binary.h"
#include "readers/graph/file_bytes.h"

namespace opscope {

extern const Format kQnnGraphFormat;
extern const Format kContextBinaryFormat;
extern const Format kContextListingFormat;
extern const Format kPteFormat;
extern const Format kOnnxFormat;
extern const Format kGeGraphFormat;

struct EmbeddedBinaries {
  std::shared_ptr<const FileBytes> file;  // What they point into.
  std::vector<EmbeddedBinary> binaries;
};

// The QNN partitions inside a .pte or an ONNX model. Throws FileError if there are none.
EmbeddedBinaries embedded_binaries(const InputFile& file);

}  // namespace opscope
