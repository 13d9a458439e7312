#include "views/graph/graph_findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "catalog/name_traits.h"

namespace opscope {
namespace {

struct Suspects {
  std::vector<std::string> names;

  void report(std::string rule, std::string_view noun, std::string_view what, std::string advice,
              std::vector<Finding>& findings) const {
    constexpr size_t kNamed = 3;
    if (names.empty()) return;
    const std::string some = join({names.begin(), names.begin() + std::min(names.size(), kNamed)}, ", ");
    findings.push_back({.rule = std::move(rule),
                        .title = fmt::format("{} {}: {}{}", counted(std::ssize(names), noun), what, some,
                                             names.size() > kNamed ? ", …" : ""),
                        .advice = std::move(advice),
                        .evidence = {{"count", names.size()}, {"first", names.front()}}});
  }
};

void add_scale_findings(const Graph& graph, std::vector<Finding>& findings) {
  // A bias's scale is the product of two others, so it may be much smaller than they.
  constexpr double kLargest = 1e6, kSmallest = 1e-10, kSmallestOfBias = 1e-13;
  Suspects zero, absurd;
  std::string first_absurd;
  for (const GraphTensor& tensor : graph.tensors) {
    const std::vector<double>& scales = tensor.quantisation.scales;
    const double smallest = tensor.dtype == "int32" ? kSmallestOfBias : kSmallest;
    if (std::ranges::any_of(scales, [](double scale) { return !(scale > 0); })) zero.names.push_back(tensor.name);
    const auto odd =
        std::ranges::find_if(scales, [&](double scale) { return scale > kLargest || (scale > 0 && scale < smallest); });
    if (odd == scales.end()) continue;
    if (absurd.names.empty()) first_absurd = tensor.name;
    absurd.names.push_back(fmt::format("{} ({:.3g})", tensor.name, *odd));
  }
  zero.report("quant.zero-scale", "tensor", "with a scale that is not above zero",
              "Calibration saw only zeros there, or never reached it. Calibrate on data that exercises every branch.",
              findings);
  absurd.report("quant.absurd-scale", "tensor", "with an absurd scale",
                "Calibration saw garbage or nearly nothing. Check the calibration inputs' type and layout, and look "
                "for Inf in the float model.",
                findings);
  if (!absurd.names.empty()) findings.back().evidence.emplace_back("tensor", first_absurd);
}

class QuantisedFlow {
 public:
  QuantisedFlow(const Graph& graph, const GraphLinks& links)
      : graph_(graph), after_(graph.nodes.size()), before_(graph.nodes.size()) {
    for (const GraphEdge& edge : links.edges) {
      after_[edge.from].push_back(edge.to);
      before_[edge.to].push_back(edge.from);
    }
  }

  // Operators that compute in float on values that were integers, and become integers again.
  Suspects float_islands() const {
    const std::vector<bool> downstream = reached(NodeRole::kDequantise, after_),
                            upstream = reached(NodeRole::kQuantise, before_);
    Suspects islands;
    for (GraphNodeId id = 0; id < graph_.nodes.size(); ++id) {
      if (!downstream[id] || !upstream[id] || role(id) != NodeRole::kCompute) continue;
      const auto all_are = [&](const std::vector<GraphNodeId>& nodes, NodeRole wanted) {
        return std::ranges::all_of(nodes,
                                   [&](GraphNodeId other) { return role(other) == wanted || before_[other].empty(); });
      };
      // A clamp before the Quantise is folded into it.
      const auto is_closed = [&](GraphNodeId next) {
        return role(next) == NodeRole::kQuantise || (is_clamp(next) && all_are(after_[next], NodeRole::kQuantise));
      };
      const bool is_fused = graph_.fuses_quantisation &&
                            (is_clamp(id) || all_are(before_[id], NodeRole::kDequantise)) &&
                            std::ranges::all_of(after_[id], is_closed);
      if (!is_fused) islands.names.push_back(graph_.nodes[id].name);
    }
    return islands;
  }

  Suspects needless_conversions() const {
    Suspects needless;
    for (GraphNodeId id = 0; id < graph_.nodes.size(); ++id) {
      const GraphNode& node = graph_.nodes[id];
      const auto undoes = [&](GraphNodeId earlier) {
        return after_[earlier].size() == 1 &&
               role(earlier) == (node.role == NodeRole::kQuantise ? NodeRole::kDequantise : NodeRole::kConvert) &&
               !before_[earlier].empty();
      };
      const bool converts = node.role == NodeRole::kConvert || node.role == NodeRole::kQuantise;
      if (converts && (std::ranges::any_of(before_[id], undoes) || changes_nothing(node)))
        needless.names.push_back(node.name);
    }
    return needless;
  }

 private:
  NodeRole role(GraphNodeId id) const { return graph_.nodes[id].role; }
  bool is_clamp(GraphNodeId id) const { return has_trait(graph_.nodes[id].op, NameTrait::kClamps); }

  bool changes_nothing(const GraphNode& node) const {
    if (node.role != NodeRole::kConvert || node.inputs.empty() || node.outputs.empty()) return false;
    const GraphTensor &in = graph_.tensors[node.inputs.front()], &out = graph_.tensors[node.outputs.front()];
    return !in.quantisation.scales.empty() && in.dtype == out.dtype && in.quantisation == out.quantisation;
  }

  // From the nodes of one role, without passing a change of representation.
  std::vector<bool> reached(NodeRole from, const std::vector<std::vector<GraphNodeId>>& next) const {
    std::vector<bool> seen(graph_.nodes.size());
    std::vector<GraphNodeId> open;
    for (GraphNodeId id = 0; id < seen.size(); ++id) {
      if (role(id) == from && (from == NodeRole::kQuantise || !before_[id].empty())) open.push_back(id);
    }
    while (!open.empty()) {
      const GraphNodeId id = open.back();
      open.pop_back();
      for (const GraphNodeId other : next[id]) {
        if (seen[other] || role(other) == NodeRole::kQuantise || role(other) == NodeRole::kDequantise) continue;
        seen[other] = true;
        open.push_back(other);
      }
    }
    return seen;
  }

  const Graph& graph_;
  std::vector<std::vector<GraphNodeId>> after_;
  std::vector<std::vector<GraphNodeId>> before_;
};

// Those before the first partition or after the last cost no further trip to the accelerator.
Suspects splitting_fallbacks(const Graph& graph) {
  Suspects splitting;
  std::vector<std::string> since_partition;
  std::optional<GraphPartId> delegated_part;
  for (const GraphNode& node : graph.nodes) {
    if (node.role == NodeRole::kFallback) since_partition.push_back(node.op);
    if (node.role != NodeRole::kDelegate) continue;
    if (delegated_part == node.part)
      splitting.names.insert(splitting.names.end(), since_partition.begin(), since_partition.end());
    since_partition.clear();
    delegated_part = node.part;
  }
  return splitting;
}

}  // namespace

std::vector<Finding> graph_findings(const Graph& graph, const GraphLinks& links) {
  std::vector<Finding> findings;
  splitting_fallbacks(graph).report("graph.cpu-fallback", "operator", "left on the CPU between partitions",
                                    "Each split costs a round trip to the accelerator, and no profile of it shows "
                                    "these. Replace or decompose them so that the backend takes them.",
                                    findings);
  add_scale_findings(graph, findings);
  const QuantisedFlow flow(graph, links);
  flow.float_islands().report("quant.float-island", "operator", "in float between quantised ones",
                              "Quantise them too, or replace them with operators that the quantiser knows.", findings);
  flow.needless_conversions().report(
      "quant.needless-requantisation", "conversion", "that undo or repeat the one before",
      "Give both sides the same scale and type, so that the conversion drops out.", findings);
  return findings;
}

}  // namespace opscope
