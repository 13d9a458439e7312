#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/warning.h"
#include "io/input_file.h"
#include "model/graph.h"
#include "readers/graph/context_binary.h"
#include "readers/graph/file_bytes.h"

namespace opscope {

// An input or output of a partition.
struct PtePort {
  GraphTensor tensor;  // As the context binary has it; as the program has it where there is none to read.
  // The tensor of the program's graph. One partition's output and another's input are the same if this is.
  std::optional<GraphTensorId> value;
  std::optional<size_t> method_input;  // Its place among the method's inputs, if it is one.
};

// What the partition was exported for.
struct QnnCompileSpec {
  int64_t soc_id = 0;
  int64_t htp_arch = 0;
  int64_t vtcm_mb = 0;
  int64_t backend_type = 0;   // GPU 1, HTP 2, DSP 3, LPAI 4.
  int64_t profile_level = 0;  // Off 0, basic 1, detailed 2, optrace 3.
};

// A part of a method that is handed to a backend.
struct PtePartition {
  std::string method;
  size_t index = 0;     // Among the method's delegates.
  std::string backend;  // "QnnBackend", "XnnpackBackend"
  // "<method>_<index>.bin" or ".dlc", and the bytes without ExecuTorch's header. Methods may share the same bytes.
  EmbeddedBinary binary;
  std::optional<QnnCompileSpec> spec;
  std::optional<ContextBinary> context;  // Where the binary is a context binary that can be read.
  std::string graph_name;                // The one of the context's graphs that this partition runs.
  std::vector<PtePort> inputs;           // In the order of that graph; else in the order of the call.
  std::vector<PtePort> outputs;

  bool is_qnn() const { return backend == "QnnBackend"; }
};

// An ExecuTorch program.
struct PteProgram {
  std::shared_ptr<const FileBytes> bytes;  // What the partitions' binaries point into.
  Graph graph;                             // A part for each method that runs anything.
  std::vector<PtePartition> partitions;    // By method, then by index.
  GraphAttributes properties;
};

bool is_pte(std::string_view head);
// Throws FileError.
PteProgram read_pte(const InputFile& file, WarningLog& warnings);

}  // namespace opscope
