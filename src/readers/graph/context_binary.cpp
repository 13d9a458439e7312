#include "readers/graph/context_binary.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "readers/graph/flat_table.h"
#include "readers/graph/qnn_codes.h"
#include "readers/graph/qnn_quantisation.h"

namespace opscope {
namespace {

constexpr int kReadableLayout = 3;
constexpr size_t kLayoutAt = 7, kPayloadOffsetAt = 24, kPayloadSizeAt = 32, kMetadataAt = 40;

// The layout is not published. These ids were matched against the converter's own description of the same model.
enum ContextInfoField { kInfoBackend = 0, kInfoBuild = 1, kInfoGraphs = 10, kInfoSoc = 16 };
enum ContextGraphField { kGraphName = 0, kGraphInputs = 2, kGraphOutputs = 4 };
enum ContextTensorField {
  kPortId = 0,
  kPortType = 1,
  kPortDataType = 3,
  kPortDefinition = 4,
  kPortDims = 7,
  kPortName = 9,
  kPortEncodingKind = 14,
  kPortEncoding = 15
};

GraphTensor stored_port(const FlatTable& table) {
  constexpr uint8_t kScaleOffset = 1;
  GraphTensor tensor{.name = std::string(table.bytes(kPortName)),
                     .kind = qnn_tensor_kind(table.number<int32_t>(kPortType)),
                     .dtype = qnn_dtype(table.number<int32_t>(kPortDataType)),
                     .shape = table.integers<uint32_t>(kPortDims),
                     .id = table.number<uint32_t>(kPortId)};
  if (table.number<int32_t>(kPortDefinition) == kQnnUndefined) return tensor;
  if (table.number<uint8_t>(kPortEncodingKind) == kScaleOffset) {
    const FlatTable encoding = table.table(kPortEncoding);
    tensor.quantisation = {.encoding = QuantEncoding::kPerTensor,
                           .scales = {encoding.number<float>(0)},
                           .zero_points = {-int64_t{encoding.number<int32_t>(1)}}};
  } else if (table.has(kPortEncoding)) {
    tensor.quantisation = {.encoding = QuantEncoding::kOther, .note = "stored in a form that opscope does not read"};
  }
  drop_unused_quantisation(tensor);
  return tensor;
}

// "QNN_DATATYPE_UFIXED_POINT_8" is "uint8".
std::string listed_dtype(const Json& type) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kFamilies = {
      {{"ufixed_point_", "uint"}, {"sfixed_point_", "int"}, {"bool_8", "bool"}, {"undefined", ""}}};
  if (type.integer()) return qnn_dtype(*type.integer());
  std::string name = lower(type.text);
  if (name.starts_with("qnn_datatype_")) name.erase(0, std::string_view("qnn_datatype_").size());
  for (const auto& [theirs, ours] : kFamilies) {
    if (name.starts_with(theirs)) name.replace(0, theirs.size(), ours);
  }
  std::erase(name, '_');
  return name;
}

GraphTensor listed_port(const Json& info, TensorKind kind) {
  GraphTensor tensor{.name = info["name"].text,
                     .kind = kind,
                     .dtype = listed_dtype(info["dataType"]),
                     .shape = qnn_shape(info["dimensions"]),
                     .quantisation = qnn_quantisation(info["quantizeParams"]),
                     .id = info["id"].integer()};
  drop_unused_quantisation(tensor);
  return tensor;
}

}  // namespace

bool is_context_binary(std::string_view head) {
  constexpr int kNewestLikelyLayout = 9;
  return head.size() > kMetadataAt && head.starts_with(std::string_view("\0\0\0\2\0\0\0", kLayoutAt)) &&
         head[kLayoutAt] >= 1 && head[kLayoutAt] <= kNewestLikelyLayout &&
         head.substr(kLayoutAt + 1, 3) == std::string_view("\0\0\0", 3);
}

ContextBinary read_context_binary(std::string_view bytes) {
  if (!is_context_binary(bytes)) throw Malformed("it does not start like a QNN context binary");
  const int layout = static_cast<unsigned char>(bytes[kLayoutAt]);
  if (layout != kReadableLayout) {
    throw Malformed(
        fmt::format("it is a QNN context binary of {} layout (2.{}), which opscope does not read; open the JSON from "
                    "`qnn-context-binary-utility --context_binary FILE --json_file OUT` instead",
                    layout < kReadableLayout ? "an older" : "a newer", layout));
  }
  const auto payload = number_at<uint64_t>(bytes, kPayloadOffsetAt), size = number_at<uint64_t>(bytes, kPayloadSizeAt);
  if (payload > bytes.size() || size > bytes.size() - payload) {
    throw Malformed(
        fmt::format("it is a QNN context binary that is cut off: it has {} of {} bytes", bytes.size(), payload + size));
  }
  try {
    const FlatTable info = FlatTable::root_of(bytes.substr(kMetadataAt)).table(0).table(2);
    ContextBinary context{.build_id = std::string(info.bytes(kInfoBuild))};
    if (info.has(kInfoBackend)) context.backend_id = info.number<uint32_t>(kInfoBackend);
    if (info.has(kInfoSoc)) context.soc_id = info.number<uint32_t>(kInfoSoc);
    for (const FlatTable& entry : info.tables(kInfoGraphs)) {
      const FlatTable stored = entry.table(2).table(0).table(0);
      ContextGraph& graph = context.graphs.emplace_back(ContextGraph{std::string(stored.bytes(kGraphName))});
      for (const FlatTable& port : stored.tables(kGraphInputs)) graph.inputs.push_back(stored_port(port));
      for (const FlatTable& port : stored.tables(kGraphOutputs)) graph.outputs.push_back(stored_port(port));
    }
    if (context.graphs.empty()) throw Malformed("it lists no graph");
    return context;
  } catch (const Malformed& error) {
    throw Malformed(fmt::format("it is a QNN context binary whose description cannot be read: {}", error.what()));
  }
}

ContextBinary read_context_listing(const Json& root) {
  const Json& info = root["info"];
  ContextBinary context{info["backendId"].integer(), info["buildId"].text, info["socModel"].integer()};
  for (const Json& entry : info["graphs"].items) {
    const Json& listed = entry["info"];
    ContextGraph& graph = context.graphs.emplace_back(ContextGraph{listed["graphName"].text});
    for (const Json& port : listed["graphInputs"].items) {
      graph.inputs.push_back(listed_port(port["info"], TensorKind::kInput));
    }
    for (const Json& port : listed["graphOutputs"].items) {
      graph.outputs.push_back(listed_port(port["info"], TensorKind::kOutput));
    }
  }
  if (context.graphs.empty()) throw Malformed("it is a listing of a QNN context binary, but lists no graph");
  return context;
}

GraphAttributes context_properties(const ContextBinary& context) {
  GraphAttributes properties;
  if (!context.build_id.empty()) properties.emplace_back("SDK", context.build_id);
  if (context.soc_id.value_or(0) != 0) properties.emplace_back("SoC", qnn_soc_name(*context.soc_id));
  if (context.backend_id) properties.emplace_back("Backend", qnn_backend_name(*context.backend_id));
  properties.emplace_back("Operators",
                          "compiled into the context binary. For them, open the converter's *_net.json, or the "
                          "*_htp.json or QHAS of an optrace");
  return properties;
}

Graph graph_of_context(const ContextBinary& context) {
  Graph graph{.parts = {}};
  for (const ContextGraph& compiled : context.graphs) {
    GraphNode node{.name = compiled.name,
                   .op = "QNN graph",
                   .role = NodeRole::kDelegate,
                   .part = static_cast<GraphPartId>(graph.parts.size())};
    const auto add = [&](const std::vector<GraphTensor>& ports, std::vector<GraphTensorId>& ids) {
      for (const GraphTensor& port : ports) {
        ids.push_back(graph.tensors.size());
        graph.tensors.emplace_back(port).part = node.part;
      }
    };
    add(compiled.inputs, node.inputs);
    add(compiled.outputs, node.outputs);
    graph.parts.push_back({compiled.name});
    graph.nodes.push_back(std::move(node));
  }
  return graph;
}

std::string safe_file_name(std::string_view name) {
  constexpr size_t kLongestName = 200;
  std::string safe(name.substr(0, kLongestName));
  std::ranges::replace_if(
      safe, [](unsigned char c) { return c < ' ' || c == '/' || c == '\\' || c == ':'; }, '_');
  if (safe.starts_with('.') || safe.starts_with('-')) safe.front() = '_';
  return safe;
}

}  // namespace opscope
