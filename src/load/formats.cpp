#include "load/formats.h"

#include "readers/ascend/ascend.h"
#include "readers/dumps/dumps.h"
#include "readers/edge/edge.h"
#include "readers/exported/exported.h"
#include "readers/graph/graph_formats.h"
#include "readers/nsight/nsight.h"
#include "readers/paddle/paddle.h"
#include "readers/precision/precision.h"
#include "readers/pytorch/pytorch.h"
#include "readers/qnn/qnn.h"
#include "readers/rocprof/rocprof.h"
#include "readers/tenstorrent/tenstorrent.h"
#include "readers/xplane/xplane.h"

namespace opscope {

std::span<const Format* const> all_formats() {
  static const std::vector<const Format*> kFormats = {
      &kExportedFormat,                               // First: it holds the names of other dialects.
      &kXPlaneFormat,                                 // Before ONNX, which is protobuf too.
      &kSnapshotFormat,      &kFlightRecorderFormat,  // Early: dumps come by the thousand, and are quickly told.
      &kPaddleJsonFormat,    &kPaddleProtobufFormat, &kAscendFormat,   &kAscendClusterFormat,
      &kTenstorrentFormat,   &kQnnProfileFormat,     &kPteFormat,      &kOnnxFormat,
      &kContextBinaryFormat, &kContextListingFormat, &kQnnGraphFormat, &kRocprofFormat,
      &kNsightSystemsFormat,
      &kNsightComputeFormat,  // The first two open any database that is left.
      &kEtDumpFormat,        &kOnnxRuntimeFormat,
      &kGeGraphFormat,    // Of ExecuTorch, ONNX Runtime and CANN.
      &kPyTorchFormat,    // After every other dialect: it takes any Chrome trace.
      &kPrecisionFormat,  // Last: its lines may stand amid any other text.
  };
  return kFormats;
}

}  // namespace opscope
