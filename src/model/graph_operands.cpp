#include "model/graph_operands.h"

#include <map>

#include "base/text.h"
#include "model/classify.h"
#include "model/partitions.h"

namespace opscope {
namespace {

// The shapes and the types, as Details has them.
std::pair<StringId, StringId> tensor_texts(const Graph& graph, const std::vector<GraphTensorId>& ids,
                                           StringPool& strings) {
  std::vector<std::string> shapes, types;
  for (const GraphTensorId id : ids) {
    shapes.push_back(shape_text(graph.tensors[id].shape.value_or(Shape{GraphTensor::kUnknownSize})));
    types.push_back(graph.tensors[id].dtype);
  }
  return {strings.intern("[" + join(shapes, ",") + "]"), strings.intern(join(types, ","))};
}

}  // namespace

void take_operands_from(const Graph& graph, Profile& profile) {
  std::map<std::string_view, const GraphNode*> nodes;
  for (const GraphNode& node : graph.nodes) nodes[node.name] = &node;
  Timeline& timeline = profile.timeline;
  Spans& spans = timeline.spans;
  std::map<const GraphNode*, DetailsId> described;
  for (const SpanId id : spans.all()) {
    if (spans.kind[id] != SpanKind::kOperator || timeline.details_of(id).input_shapes != StringId::kEmpty) continue;
    const auto found = nodes.find(without_partition_label(profile.name_of(id)));
    if (found == nodes.end()) continue;
    const GraphNode& node = *found->second;
    DetailsId& known = described[&node];
    if (known == kNoDetails) {
      Details details = timeline.details_of(id);
      std::tie(details.input_shapes, details.input_types) = tensor_texts(graph, node.inputs, profile.strings);
      std::tie(details.output_shapes, details.output_types) = tensor_texts(graph, node.outputs, profile.strings);
      if (node.macs) details.stated_flops = 2 * static_cast<double>(*node.macs);
      if (details.operator_type == StringId::kEmpty) details.operator_type = profile.strings.intern(node.op);
      known = timeline.details.size();
      timeline.details.push_back(details);
    }
    spans.details[id] = known;
  }
  read_operands(profile);
  classify_host_spans(profile);
  classify_device_work(profile);
}

}  // namespace opscope
