#include "render/graph_dot.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "render/terminal.h"

namespace opscope {
namespace {

// Graphviz reads escapes and entities even between quotes.
std::string dot_text(const std::vector<std::string>& lines) {
  constexpr size_t kLongestLine = 1000;
  std::string text = "\"";
  for (const std::string& line : lines) {
    if (line.empty()) continue;
    if (text.size() > 1) text += "\\n";
    for (const char c : printable(valid_utf8(line.substr(0, kLongestLine))))
      text += c == '"' ? "\\\"" : c == '\\' ? "\\\\" : c == '&' ? "&amp;" : std::string(1, c);
  }
  return text + '"';
}

std::string quantisation_line(const Quantisation& coding) {
  if (coding.encoding == QuantEncoding::kNone) return "";
  const std::string bits = coding.bits ? fmt::format(", {} bits", *coding.bits) : "";
  if (coding.scales.empty()) return fmt::format("{}{}", encoding_name(coding.encoding), bits);
  if (coding.scales.size() == 1)
    return fmt::format("scale {:.6g}, zero point {}{}", coding.scales[0],
                       coding.zero_points.empty() ? 0 : coding.zero_points[0], bits);
  return fmt::format("{}: {} scales, {:.3g} to {:.3g}{}{}", encoding_name(coding.encoding), coding.scales.size(),
                     std::ranges::min(coding.scales), std::ranges::max(coding.scales),
                     coding.axis ? fmt::format(", axis {}", *coding.axis) : "", bits);
}

std::string_view tensor_fill(TensorKind kind) {
  return kind == TensorKind::kWeight ? "lightpink" : kind == TensorKind::kIntermediate ? "white" : "lightgreen";
}

std::string node_fill(NodeRole role, std::optional<double> share, double highest) {
  if (share && highest > 0) return fmt::format("0.03 {:.2f} 1", 0.05 + 0.65 * *share / highest);
  if (role == NodeRole::kFallback) return "orange";
  if (role == NodeRole::kDelegate) return "plum";
  return role == NodeRole::kCompute                                 ? "lightblue"
         : role == NodeRole::kMove || role == NodeRole::kFreeMemory ? "gray90"
                                                                    : "khaki";
}

}  // namespace

std::string render_dot(const Graph& graph, const std::vector<std::optional<double>>& shares, std::string_view name) {
  std::string dot = fmt::format("digraph {} {{\n  rankdir=TB\n  node [shape=box fontname=Helvetica fontsize=10]\n",
                                dot_text({std::string(name)}));
  for (size_t id = 0; id < graph.tensors.size(); ++id) {
    const GraphTensor& tensor = graph.tensors[id];
    dot += fmt::format(
        "  t{} [label={} style=\"rounded,filled\" fillcolor={}]\n", id,
        dot_text({tensor.name, std::string(trim(tensor.dtype + " " + (tensor.shape ? shape_text(*tensor.shape) : ""))),
                  quantisation_line(tensor.quantisation)}),
        tensor_fill(tensor.kind));
  }
  const double highest = shares.empty() ? 0 : std::ranges::max(shares).value_or(0);
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    const GraphNode& node = graph.nodes[id];
    dot += fmt::format("  n{} [label={} style=filled fillcolor=\"{}\"]\n", id,
                       dot_text({node.op, node.name == node.op ? "" : node.name,
                                 shares[id] ? human_percent(*shares[id]) + " of the cost" : ""}),
                       node_fill(node.role, shares[id], highest));
    for (const GraphTensorId tensor : node.inputs) dot += fmt::format("  t{} -> n{}\n", tensor, id);
    for (const GraphTensorId tensor : node.outputs) dot += fmt::format("  n{} -> t{}\n", id, tensor);
  }
  return dot + "}\n";
}

}  // namespace opscope
