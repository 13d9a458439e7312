#include "readers/graph/ge_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/numbers.h"
#include "base/text.h"
#include "readers/graph/qnn_codes.h"

namespace opscope {
namespace {

std::string ge_type_name(std::string_view code) {
  const std::string name = lower(code.substr(code.find('_') + 1));
  return name == "float" ? "float32" : name == "bf16" ? "bfloat16" : name == "double" ? "float64" : name;
}

class GeDumpReader {
 public:
  explicit GeDumpReader(Graph& graph) : graph_(graph) {}

  void open(std::string_view block) {
    path_.push_back(block);
    if (is_in({"graph"})) graph_.parts.emplace_back();
    if (is_in({"graph", "op"})) node_ = {};
    if (is_in({"graph", "op", "output_desc"})) node_.outputs.emplace_back();
    if (is_in({"graph", "op", "output_desc", "shape"})) node_.outputs.back().shape.emplace();
  }

  void field(std::string_view key, std::string_view value) {
    if (value.size() >= 2 && value.starts_with('"')) value = value.substr(1, value.size() - 2);
    if (is_in({"graph"}) && key == "name") graph_.parts.back().name = value;
    if (is_in({"graph", "op"})) {
      if (key == "name") node_.name = value;
      if (key == "type") node_.type = value;
      if (key == "input") node_.inputs.push_back(value);
    } else if (is_in({"graph", "op", "output_desc"})) {
      if (key == "dtype") node_.outputs.back().dtype = ge_type_name(value);
      if (key == "layout") node_.outputs.back().layout = value;
    } else if (is_in({"graph", "op", "output_desc", "shape"}) && key == "dim") {
      node_.outputs.back().shape->push_back(std::max(parse_integer(value).value_or(-1), GraphTensor::kUnknownSize));
    }
  }

  void close() {
    if (is_in({"graph", "op"})) add_node();
    if (is_in({"graph"})) tensors_.clear();
    if (!path_.empty()) path_.pop_back();
  }

  bool is_whole() const { return path_.empty(); }

 private:
  struct DumpedNode {
    std::string_view name;
    std::string_view type;
    std::vector<std::string_view> inputs;  // "node:0"; an output of -1 only orders two nodes.
    std::vector<GraphTensor> outputs;
  };

  bool is_in(std::initializer_list<std::string_view> path) const { return std::ranges::equal(path_, path); }

  GraphTensorId tensor_named(const std::string& name) {
    const auto known = tensors_.try_emplace(name, graph_.tensors.size());
    if (known.second) graph_.tensors.push_back({.name = name, .part = part()});
    return known.first->second;
  }

  GraphPartId part() const { return graph_.parts.size() - 1; }

  void add_node() {
    const bool is_weight = node_.type == "Const" || node_.type == "Constant", is_input = node_.type == "Data";
    GraphNode node{.name = std::string(node_.name),
                   .op = std::string(node_.type),
                   .role = role_of_operator(node_.type),
                   .part = part()};
    for (const std::string_view input : node_.inputs) {
      if (!input.empty() && !input.ends_with(":-1")) node.inputs.push_back(tensor_named(std::string(input)));
    }
    for (GraphTensor& output : node_.outputs) {
      output.name = fmt::format("{}:{}", node_.name, node.outputs.size());
      output.kind = is_weight ? TensorKind::kWeight : is_input ? TensorKind::kInput : TensorKind::kIntermediate;
      output.part = part();
      node.outputs.push_back(tensor_named(output.name));
      graph_.tensors[node.outputs.back()] = std::move(output);
    }
    if (!is_weight && !is_input) graph_.nodes.push_back(std::move(node));
  }

  Graph& graph_;
  std::vector<std::string_view> path_;
  DumpedNode node_;
  std::map<std::string, GraphTensorId> tensors_;
};

}  // namespace

bool is_ge_dump(std::string_view head) {
  return contains(head, "graph {") && contains(head, " op {") &&
         (contains(head, "output_desc {") || contains(head, "input_desc {"));
}

bool read_ge_dump(std::string_view text, Graph& graph) {
  GeDumpReader reader(graph);
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const std::string_view line = trim(text.substr(start, end - start));
    if (line == "}") {
      reader.close();
    } else if (line.ends_with('{')) {
      reader.open(line.substr(0, line.find_first_of(" :{")));
    } else if (const size_t colon = line.find(':'); colon != line.npos) {
      reader.field(line.substr(0, colon), trim(line.substr(colon + 1)));
    }
  }
  return reader.is_whole();
}

}  // namespace opscope
