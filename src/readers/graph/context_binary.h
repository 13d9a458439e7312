#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"
#include "model/graph.h"

namespace opscope {

struct ContextGraph {
  std::string name;
  std::vector<GraphTensor> inputs;  // In the order that qnn-net-run takes them.
  std::vector<GraphTensor> outputs;
};

// What a QNN context binary says of itself. Its operators are compiled, and cannot be read.
struct ContextBinary {
  std::optional<int64_t> backend_id;
  std::string build_id;  // The SDK's version.
  std::optional<int64_t> soc_id;
  std::vector<ContextGraph> graphs;
};

// A compiled partition inside a model file.
struct EmbeddedBinary {
  std::string file_name;  // Safe to use in a folder.
  std::string_view bytes;
};

// Also true of the layouts that cannot be read.
bool is_context_binary(std::string_view head);
// Throws Malformed, with a cause that follows the name of the file.
ContextBinary read_context_binary(std::string_view bytes);
// The same from the listing that qnn-context-binary-utility writes.
ContextBinary read_context_listing(const Json& root);

// The SDK, the SoC and the backend; and where the operators can be had.
GraphAttributes context_properties(const ContextBinary& context);
// A part for each of its graphs, with one node that stands for all operators.
Graph graph_of_context(const ContextBinary& context);

// `name` with "_" for each character that does not belong in the name of a file.
std::string safe_file_name(std::string_view name);

}  // namespace opscope
