#pragma once

#include "base/warning.h"
#include "io/json.h"
#include "model/graph.h"

namespace opscope {

// The converter's *_net.json, and what ONNX Runtime, LiteRT and the HTP compiler write in its shape. Throws Malformed.
Graph read_qnn_graph(const Json& root, WarningLog& warnings);

}  // namespace opscope
