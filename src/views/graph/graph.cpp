#include "views/graph/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "model/operator_calls.h"
#include "model/partitions.h"
#include "views/common/table_edits.h"
#include "views/common/visit.h"
#include "views/graph/graph_findings.h"
#include "views/graph/npu.h"

namespace opscope {
namespace {

struct MeasuredCosts {
  std::map<std::string, int64_t, std::less<>> by_operator;
  bool in_cycles = false;
  std::set<std::string> fallbacks;

  auto find(const GraphNode& node) const {
    const auto found = by_operator.find(node.name);
    const bool has_other_name = found == by_operator.end() && node.role == NodeRole::kDelegate && node.id;
    return has_other_name ? by_operator.find(delegate_call_name(*node.id)) : found;
  }
};

MeasuredCosts measured_costs(const Scope& scope) {
  const Profile& profile = scope.profile();
  MeasuredCosts measured{.in_cycles = profile.has(Facet::kUnitCosts) && profile.operator_calls->in_cycles};
  for (const auto& [name, sum] : costs_by(scope, &OperatorCall::op)) {
    measured.by_operator[std::string(without_partition_label(profile.strings[name]))] += sum.work;
    if (sum.falls_back) measured.fallbacks.emplace(profile.strings[name]);
  }
  return measured;
}

std::string attributes_text(const GraphAttributes& attributes) {
  std::string text;
  for (const auto& [label, value] : attributes) text += fmt::format("{}{}: {}", text.empty() ? "" : "\n", label, value);
  return text;
}

// A number for a whole tensor, and a list for anything finer.
template <typename Number>
Value number_or_list(const std::vector<Number>& numbers, QuantEncoding encoding) {
  if (numbers.empty()) return {};
  return numbers.size() == 1 && encoding == QuantEncoding::kPerTensor
             ? Value(numbers.front())
             : Value(Value::List(numbers.begin(), numbers.end()));
}

Table nodes_table(const CostedGraph& costed) {
  const Graph& graph = costed.graph();
  Table table{.name = "nodes",
              .title = "Operators",
              .columns = {{"name", Unit::kText, "Name"},
                          {"op", Unit::kText, "Type"},
                          {"role", Unit::kText, "Role", kOptional},
                          {"graph", Unit::kText, "Graph"},
                          {"work_cycles", Unit::kCycles, "Work", kAdditive},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"share", Unit::kPercent, "Share", kAdditive},
                          {"macs", Unit::kCount, "MACs", kAdditive | kOptional},
                          {"output", Unit::kText, "First output"},
                          {"inputs", Unit::kText, "Inputs", kDetail},
                          {"outputs", Unit::kText, "Outputs", kDetail},
                          {"scope", Unit::kText, "Scope", kDetail},
                          {"attributes", Unit::kText, "Attributes", kDetail},
                          {"node", Unit::kId, "Index", kDetail},
                          {"input_tensors", Unit::kId, "Indices of inputs", kDetail},
                          {"output_tensors", Unit::kId, "Indices of outputs", kDetail}},
              .text_rows = 12};
  const auto names = [&](const std::vector<GraphTensorId>& ids) {
    Value::List list;
    for (const GraphTensorId id : ids) list.emplace_back(graph.tensors[id].name);
    return list;
  };
  for (GraphNodeId id = 0; id < graph.nodes.size(); ++id) {
    const GraphNode& node = graph.nodes[id];
    const GraphTensor* output = node.outputs.empty() ? nullptr : &graph.tensors[node.outputs.front()];
    const bool in_cycles = costed.unit == Unit::kCycles;
    table.add_row(
        {node.name, node.op, role_name(costed.roles[id]), text_or_null(graph.parts[node.part].name),
         in_cycles ? costed.work[id] : Value(), in_cycles ? Value() : costed.work[id], costed.shares[id], node.macs,
         output != nullptr ? text_or_null(trim(output->dtype + " " + (output->shape ? shape_text(*output->shape) : "")))
                           : Value(),
         names(node.inputs), names(node.outputs), text_or_null(node.scope),
         text_or_null(attributes_text(node.attributes)), id, Value::List(node.inputs.begin(), node.inputs.end()),
         Value::List(node.outputs.begin(), node.outputs.end())});
  }
  table.sort({descending("share")});

  hide_idle_columns(table, {"graph"});
  return table;
}

Table graph_tensors_table(const Graph& graph) {
  Table table{.name = "tensors",
              .title = "Tensors",
              .columns = {{"name", Unit::kText, "Name"},
                          {"kind", Unit::kText, "Kind"},
                          {"dtype", Unit::kText, "Type"},
                          {"shape", Unit::kCount, "Shape"},
                          {"encoding", Unit::kText, "Encoding"},
                          {"scale", Unit::kNumber, "Scale"},
                          {"zero_point", Unit::kCount, "Zero point"},
                          {"axis", Unit::kCount, "Axis", kOptional},
                          {"bits", Unit::kCount, "Bits", kOptional},
                          {"block_size", Unit::kCount, "Block", kOptional},
                          {"layout", Unit::kText, "Layout", kDetail},
                          {"graph", Unit::kText, "Graph", kDetail},
                          {"note", Unit::kText, "Note", kDetail},
                          {"tensor", Unit::kId, "Index", kDetail}},
              .text_rows = 12};
  for (const GraphTensor& tensor : graph.tensors) {
    const Quantisation& coding = tensor.quantisation;
    Value::List shape;
    for (const int64_t size : tensor.shape.value_or(std::vector<int64_t>()))
      shape.push_back(size == GraphTensor::kUnknownSize ? Value() : Value(size));
    table.add_row({tensor.name, kind_name(tensor.kind), text_or_null(tensor.dtype),
                   tensor.shape ? Value(shape) : Value(),
                   coding.encoding == QuantEncoding::kNone ? Value() : Value(encoding_name(coding.encoding)),
                   number_or_list(coding.scales, coding.encoding), number_or_list(coding.zero_points, coding.encoding),
                   coding.axis, coding.bits, coding.block_size, text_or_null(tensor.layout),
                   text_or_null(graph.parts[tensor.part].name), text_or_null(coding.note), table.rows.size()});
  }
  hide_idle_columns(table);
  return table;
}

Table edges_table(const Graph& graph, const GraphLinks& links) {
  Table table{
      .name = "edges",
      .title = "Edges",
      .columns = {{"from_node", Unit::kId, "From"}, {"to_node", Unit::kId, "To"}, {"tensor", Unit::kText, "Tensor"}},
      .text_rows = 0};
  for (const GraphEdge& edge : links.edges) table.add_row({edge.from, edge.to, graph.tensors[edge.tensor].name});
  return table;
}

std::vector<Fact> graph_facts(const CostedGraph& costed) {
  if (!costed.owner) return {};
  const Graph& graph = costed.graph();
  const auto with_role = [&](NodeRole role) { return std::ranges::count(costed.roles, role); };
  const int64_t quantised = std::ranges::count_if(
      graph.tensors, [](const GraphTensor& tensor) { return tensor.quantisation.encoding != QuantEncoding::kNone; });
  std::vector<Fact> facts = {
      {"Model",
       fmt::format("{}, in {}", costed.owner->framework, costed.owner->file.substr(costed.owner->file.rfind('/') + 1))},
      {"Size", fmt::format("{} and {}, of which {} quantised", counted(std::ssize(graph.nodes), "operator"),
                           counted(std::ssize(graph.tensors), "tensor"), grouped_digits(quantised))}};
  if (with_role(NodeRole::kDelegate) > 0)
    facts.push_back(
        {"Delegation", fmt::format("{}; {} on the CPU", counted(with_role(NodeRole::kDelegate), "partition"),
                                   counted(with_role(NodeRole::kFallback), "operator"))});
  for (const auto& [label, text] : costed.owner->has(Facet::kTimeline) ? GraphAttributes() : costed.owner->properties)
    facts.push_back({label, text});
  double placed = 0;
  for (const std::optional<double>& share : costed.shares) placed += share.value_or(0);
  double on_cpu = 0;
  for (size_t id = 0; id < costed.roles.size(); ++id)
    on_cpu += costed.roles[id] == NodeRole::kFallback ? costed.shares[id].value_or(0) : 0;
  if (on_cpu > 0) facts.push_back({"On the CPU", human_percent(on_cpu) + " of the measured cost"});
  if (placed > 0)
    facts.push_back(
        {"Measured", fmt::format("{} of the cost is on these operators; those without any were fused or not run",
                                 human_percent(placed))});
  if (!costed.other_files.empty())
    facts.push_back({"Other models", join(costed.other_files, ", ") + "; choose with --model"});
  return facts;
}

Report analyse_graph(const Request& request) {
  const CostedGraph costed = graph_of_run(request);
  const GraphLinks links(costed.graph());
  Report report{.facts = graph_facts(costed), .findings = graph_findings(costed.graph(), links)};
  report.tables.push_back(nodes_table(costed));
  report.tables.push_back(graph_tensors_table(costed.graph()));
  report.tables.push_back(edges_table(costed.graph(), links));
  return report;
}

int64_t nodes_measured(const Graph& graph, const MeasuredCosts& measured) {
  return std::ranges::count_if(
      graph.nodes, [&](const GraphNode& node) { return measured.find(node) != measured.by_operator.end(); });
}

// Of the profiles that measured some of the graph, in the unit of the first.
MeasuredCosts costs_on(const Graph& graph, const std::vector<MeasuredCosts>& profiles) {
  MeasuredCosts all;
  for (const MeasuredCosts& one : profiles) {
    if (nodes_measured(graph, one) == 0 || (!all.by_operator.empty() && one.in_cycles != all.in_cycles)) continue;
    all.in_cycles = one.in_cycles;
    all.fallbacks.insert(one.fallbacks.begin(), one.fallbacks.end());
    for (const auto& [name, work] : one.by_operator) all.by_operator[name] += work;
  }
  return all;
}

// The methods of a program name their operators alike. A cost goes to the one that most measured operators are in.
std::map<std::string_view, GraphPartId> measured_parts(const Graph& graph, const MeasuredCosts& measured) {
  std::vector<int64_t> matches(graph.parts.size());
  for (const GraphNode& node : graph.nodes) matches[node.part] += measured.find(node) != measured.by_operator.end();
  std::map<std::string_view, GraphPartId> parts;
  for (const GraphNode& node : graph.nodes) {
    const auto found = measured.find(node);
    if (found == measured.by_operator.end()) continue;
    GraphPartId& part = parts.try_emplace(found->first, node.part).first->second;
    if (matches[node.part] > matches[part]) part = node.part;
  }
  return parts;
}

void add_costs(const MeasuredCosts& measured, CostedGraph& costed) {
  double total = 0;
  for (const auto& cost : measured.by_operator) total += static_cast<double>(cost.second);
  for (const GraphNode& node : costed.graph().nodes) total += static_cast<double>(node.time.value_or(0));
  costed.unit = measured.in_cycles ? Unit::kCycles : Unit::kNanos;
  const std::map<std::string_view, GraphPartId> parts = measured_parts(costed.graph(), measured);
  for (const GraphNode& node : costed.graph().nodes) {
    const auto found = measured.find(node);
    const bool is_measured = found != measured.by_operator.end() && parts.at(found->first) == node.part;
    const std::optional<int64_t> work = is_measured ? found->second : node.time;
    costed.roles.push_back(is_measured && measured.fallbacks.contains(node.name) ? NodeRole::kFallback : node.role);
    costed.work.emplace_back(work);
    costed.shares.push_back(work ? percent_of(*work, total).number() : std::nullopt);
  }
}

}  // namespace

const Graph& CostedGraph::graph() const {
  static const Graph kEmpty;
  return owner ? *owner->graph : kEmpty;
}

CostedGraph graph_of_run(const Request& request) {
  const Run& run = request.run();
  std::vector<MeasuredCosts> measured;
  std::vector<RunEntry> candidates = run.models;
  visit_profiles(request, run, [&](const Scope& scope) -> std::function<void()> {
    const Profile& profile = scope.profile();
    return [&, costs = measured_costs(scope), seat = std::pair(profile.rank, profile.capture),
            has_graph = profile.has(Facet::kGraph)] {
      measured.push_back(costs);
      if (has_graph)
        candidates.push_back(*std::ranges::find(
            run.entries, seat, [](const RunEntry& entry) { return std::pair(entry.rank, entry.capture); }));
    };
  });
  CostedGraph costed;
  std::pair<int64_t, size_t> best;
  std::set<std::string> files;
  for (const RunEntry& entry : candidates) {
    files.insert(entry.file);
    if (!contains(entry.file, request.text("model"))) continue;
    std::shared_ptr<const Profile> profile;
    try {
      profile = entry.load();
    } catch (const FileError& error) {
      request.visits->note_failure(run,
                                   {"run.unreadable_file", entry.file, 1, fmt::format("Left out: {}.", error.cause())});
      continue;
    }
    // A profile may hold the graph of the model beside it.
    if (costed.owner && profile->graph == costed.owner->graph && entry.file != costed.owner->file) {
      files.erase(entry.file);
      continue;
    }
    const Graph& graph = *profile->graph;
    const std::pair<int64_t, size_t> fit = {nodes_measured(graph, costs_on(graph, measured)),
                                            std::ranges::count_if(graph.tensors, [](const GraphTensor& tensor) {
                                              return !tensor.quantisation.scales.empty();
                                            })};
    if (!costed.owner || fit > best) std::tie(costed.owner, best) = std::pair(profile, fit);
  }
  if (!costed.owner && !request.text("model").empty())
    throw FileError(run.path, fmt::format("no model's name contains '{}'", request.text("model")));
  for (const std::string& file : files) {
    if (costed.owner && file != costed.owner->file) costed.other_files.push_back(file.substr(file.rfind('/') + 1));
  }
  if (costed.owner && !run.models.empty()) {
    for (const Warning& warning : costed.owner->warnings.all()) request.visits->note_failure(run, warning);
  }
  add_costs(costs_on(costed.graph(), measured), costed);
  return costed;
}

View graph_view() {
  return {.name = "graph",
          .title = "Graph",
          .description = "A model's operators and tensors, their quantisation, and the measured cost of each operator",
          .options = {{"model", OptionType::kText,
                       "Where there are several models, the one whose file name contains this"}},
          .needs = {Facet::kGraph},
          .analyse = analyse_graph};
}

}  // namespace opscope
