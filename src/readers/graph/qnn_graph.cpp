#include "readers/graph/qnn_graph.h"

#include <algorithm>
#include <queue>

#include "base/text_map.h"
#include "readers/graph/flat_table.h"
#include "readers/graph/qnn_codes.h"
#include "readers/graph/qnn_quantisation.h"

namespace opscope {
namespace {

constexpr Problem kUndescribedTensor{"graph.undescribed_tensor",
                                     "An operator names a tensor that the file does not describe. It is shown "
                                     "without a type or a shape."};
constexpr Problem kEntryIsNoObject{"graph.bad_entry", "An operator or tensor is no JSON object. It is left out."};
constexpr int64_t kFirstFixedPoint = 0x300, kPastFixedPoint = 0x500;

GraphTensor described_tensor(const Json& entry) {
  const int64_t data_type = entry["data_type"].integer().value_or(kQnnUndefined);
  GraphTensor tensor{.name = entry.key,
                     .kind = qnn_tensor_kind(entry["type"].integer().value_or(-1)),
                     .dtype = qnn_dtype(data_type),
                     .shape = qnn_shape(entry["dims"]),
                     .quantisation = qnn_quantisation(entry["quant_params"]),
                     .id = entry["id"].integer()};
  const std::string& layout = entry["axis_format"].text;
  if (layout != "NOT_YET_DEFINED" && layout != "ANY" && layout != "NONTRIVIAL") tensor.layout = layout;
  // Here the type's code tells fixed-point numbers from plain integers, so a scale of 0 on the first is a fault.
  const bool is_fixed_point = data_type >= kFirstFixedPoint && data_type < kPastFixedPoint;
  if (!is_fixed_point && tensor.quantisation.scales == std::vector{0.0}) tensor.quantisation = {};
  return tensor;
}

// A scalar is wrapped as {"<type code>": value}, and a tensor as {"<its name>": {...}}.
const Json& unwrapped(const Json& parameter) { return parameter.items.empty() ? parameter : parameter.items.front(); }

void read_parameters(const Json& entry, GraphNode& node) {
  for (const Json& parameter : entry["scalar_params"].items) {
    if (parameter.key != "packageName") node.attributes.emplace_back(parameter.key, unwrapped(parameter).text);
  }
  for (const Json& parameter : entry["tensor_params"].items) {
    const Json& data = unwrapped(parameter)["data"];
    if (!data.is_null()) node.attributes.emplace_back(parameter.key, data.dump());
  }
}

// An HTP graph keeps the encoding on the operator, and with the zero point where QNN has its negative.
void read_output_encoding(const Json& parameters, const GraphNode& node, Graph& graph) {
  const std::optional<double> step = unwrapped(parameters["output_step_size"]).number();
  if (!step || *step == 0) return;
  for (const GraphTensorId output : node.outputs) {
    GraphTensor& tensor = graph.tensors[output];
    if (tensor.dtype.find("int") == std::string::npos) continue;
    tensor.quantisation = {.encoding = QuantEncoding::kPerTensor,
                           .scales = {*step},
                           .zero_points = {unwrapped(parameters["output_zero_offset"]).integer().value_or(0)}};
  }
}

// Some writers sort operators by name. This puts each after its inputs, and leaves an order that is right already.
void put_in_running_order(Graph& graph) {
  const size_t count = graph.nodes.size();
  std::vector<std::vector<GraphNodeId>> readers(count);
  std::vector<size_t> awaited(count);
  for (const GraphEdge& edge : GraphLinks(graph).edges) {
    readers[edge.from].push_back(edge.to);
    ++awaited[edge.to];
  }
  std::priority_queue<GraphNodeId, std::vector<GraphNodeId>, std::greater<>> ready;
  for (GraphNodeId node = 0; node < count; ++node) {
    if (awaited[node] == 0) ready.push(node);
  }
  std::vector<GraphNode> ordered;
  ordered.reserve(count);
  while (!ready.empty()) {
    const GraphNodeId node = ready.top();
    ready.pop();
    ordered.push_back(std::move(graph.nodes[node]));
    for (const GraphNodeId reader : readers[node]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  for (GraphNodeId node = 0; node < count; ++node) {
    if (awaited[node] > 0) ordered.push_back(std::move(graph.nodes[node]));  // It is in or behind a cycle.
  }
  graph.nodes = std::move(ordered);
}

}  // namespace

Graph read_qnn_graph(const Json& root, WarningLog& warnings) {
  Graph graph;
  TextMap<GraphTensorId> ids;
  const auto is_sound = [&](const Json& entry) {
    if (entry.type != Json::Type::kObject) warnings.report(kEntryIsNoObject);
    return entry.type == Json::Type::kObject;
  };
  for (const Json& entry : root["graph"]["tensors"].items) {
    if (is_sound(entry) && ids.try_emplace(entry.key, graph.tensors.size()).second) {
      graph.tensors.push_back(described_tensor(entry));
    }
  }
  const auto tensors_named = [&](const Json& names) {
    std::vector<GraphTensorId> found;
    for (const Json& name : names.items) {
      if (name.text.empty()) continue;  // An optional operand that is left out.
      const auto [place, is_new] = ids.try_emplace(name.text, graph.tensors.size());
      if (is_new) {
        graph.tensors.push_back({.name = name.text});
        warnings.report(kUndescribedTensor);
      }
      found.push_back(place->second);
    }
    return found;
  };
  for (const Json& entry : root["graph"]["nodes"].items) {
    if (!is_sound(entry)) continue;
    const Json& parameters = entry["scalar_params"];
    const std::string& origin = unwrapped(parameters["qnn_op_name"]).text;
    GraphNode node{.name = entry.key,
                   .op = entry["type"].text,
                   .scope = origin.empty() ? entry["grouping"].text : origin,
                   .role = role_of_operator(entry["type"].text),
                   .inputs = tensors_named(entry["input_names"]),
                   .outputs = tensors_named(entry["output_names"])};
    // The converter writes 0 where it did not count.
    if (const auto macs = entry["macs_per_inference"].integer(); macs > 0) node.macs = macs;
    read_parameters(entry, node);
    read_output_encoding(parameters, node, graph);
    graph.nodes.push_back(std::move(node));
  }
  if (graph.nodes.empty() && graph.tensors.empty()) throw Malformed("its graph has no operators and no tensors");
  put_in_running_order(graph);
  return graph;
}

}  // namespace opscope
