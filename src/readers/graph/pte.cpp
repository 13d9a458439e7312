#include "readers/graph/pte.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <set>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "readers/graph/flat_table.h"
#include "readers/graph/pte_delegate.h"

namespace opscope {
namespace {

// Field ids and union tags of ExecuTorch's program.fbs.
enum PlanField {
  kPlanName = 0,
  kPlanValues = 2,
  kPlanInputs,
  kPlanOutputs,
  kPlanChains,
  kPlanOperators,
  kPlanDelegates
};
enum ValueTag { kIntValue = 2, kBoolValue, kDoubleValue, kTensorValue, kStringValue, kTensorList = 10, kOptionalList };
enum StoredTensorField { kScalarType = 0, kSizes = 2, kDimOrder = 3, kDataBuffer = 5, kAllocation = 6, kExtraInfo = 9 };
enum InstructionTag { kKernelCall = 1, kDelegateCall, kMoveCall };

std::string scalar_type_name(int8_t code) {
  static const std::map<int8_t, std::string> kNames = {
      {0, "uint8"},           {1, "int8"},      {2, "int16"},        {3, "int32"},          {4, "int64"},
      {5, "float16"},         {6, "float32"},   {7, "float64"},      {11, "bool"},          {12, "int8"},
      {13, "uint8"},          {14, "int32"},    {27, "uint16"},      {28, "uint32"},        {29, "uint64"},
      {22, "bits16"},         {15, "bfloat16"}, {23, "float8_e5m2"}, {24, "float8_e4m3fn"}, {25, "float8_e5m2fnuz"},
      {26, "float8_e4m3fnuz"}};
  const auto found = kNames.find(code);
  return found == kNames.end() ? fmt::format("type {}", code) : found->second;
}

std::optional<std::string> scalar_text(const FlatTable& value) {
  const FlatTable held = value.table(1);
  switch (value.number<uint8_t>(0)) {
    case kIntValue:
      return std::to_string(held.number<int64_t>(0));
    case kBoolValue:
      return held.number<uint8_t>(0) != 0 ? "true" : "false";
    case kDoubleValue:
      return fmt::format("{}", held.number<double>(0));
    case kStringValue:
      return std::string(held.bytes(0));
    default:
      return std::nullopt;
  }
}

const FlatTable& listed_at(const std::vector<FlatTable>& list, int64_t index, std::string_view what) {
  if (index < 0 || index >= std::ssize(list)) throw Malformed(fmt::format("it names {} that is not there", what));
  return list[index];
}

// The runtime keeps a mutable buffer to itself, and passes no argument for it.
bool is_kept_by_backend(const GraphTensor& port) { return contains(port.name, "mutbuf_"); }

// The n of "input_<n>_...", which is the order of a call's arguments.
int64_t argument_number(const GraphTensor& port) {
  const std::vector<std::string_view> words = split(port.name, '_');
  return words.size() > 1 && words[0] == "input" ? parse_integer(words[1]).value_or(0) : 0;
}

// Adds one method to the program's graph.
class MethodReader {
 public:
  MethodReader(const FlatTable& plan, PteProgram& program, std::vector<PtePartition>& partitions)
      : plan_(plan),
        graph_(program.graph),
        partitions_(partitions),
        part_(program.graph.parts.size()),
        values_(plan.tables(kPlanValues)),
        operators_(plan.tables(kPlanOperators)) {}

  void read(const std::vector<FlatTable>& instructions) {
    graph_.parts.push_back({std::string(plan_.bytes(kPlanName))});
    for (const int64_t value : plan_.integers<int32_t>(kPlanInputs)) {
      for (const GraphTensorId tensor : tensors_in(value)) {
        graph_.tensors[tensor].kind = TensorKind::kInput;
        input_places_.emplace(tensor, input_places_.size());
      }
    }
    for (const FlatTable& instruction : instructions) {
      const FlatTable call = instruction.table(1);
      const auto tag = instruction.number<uint8_t>(0);
      if (tag == kKernelCall) add_kernel_call(call);
      if (tag == kDelegateCall) add_delegate_call(call);
      if (tag == kMoveCall) add_move(call);
      ++instruction_;
    }
    for (const int64_t value : plan_.integers<int32_t>(kPlanOutputs)) {
      for (const GraphTensorId tensor : tensors_in(value)) {
        if (!input_places_.contains(tensor)) graph_.tensors[tensor].kind = TensorKind::kOutput;
      }
    }
  }

 private:
  GraphTensorId tensor_of(int64_t value, const FlatTable& stored) {
    const auto [place, is_new] = tensor_ids_.try_emplace(value, graph_.tensors.size());
    if (!is_new) return place->second;
    const FlatTable extra = stored.table(kExtraInfo);
    GraphTensor tensor{.name = extra.has(1) ? std::string(extra.bytes(1)) : fmt::format("value_{}", value),
                       .dtype = scalar_type_name(stored.number<int8_t>(kScalarType)),
                       .shape = stored.integers<int32_t>(kSizes),
                       .part = part_,
                       .id = value};
    if (stored.integers<uint8_t>(kDimOrder) == std::vector<int64_t>{0, 2, 3, 1}) tensor.layout = "channels last";
    if (stored.number<uint32_t>(kDataBuffer) > 0 || extra.has(1)) {
      tensor.kind = stored.has(kAllocation) ? TensorKind::kState : TensorKind::kWeight;
    }
    graph_.tensors.push_back(std::move(tensor));
    return place->second;
  }

  // One for a tensor, several for a list of them, and none for anything else.
  std::vector<GraphTensorId> tensors_in(int64_t index) {
    const FlatTable& value = listed_at(values_, index, "a value");
    const auto tag = value.number<uint8_t>(0);
    if (tag == kTensorValue) return {tensor_of(index, value.table(1))};
    std::vector<GraphTensorId> found;
    if (tag != kTensorList && tag != kOptionalList) return found;
    for (const int64_t item : value.table(1).integers<int32_t>(0)) {
      if (item < 0) continue;
      const FlatTable& element = listed_at(values_, item, "a value");
      if (element.number<uint8_t>(0) == kTensorValue) found.push_back(tensor_of(item, element.table(1)));
    }
    return found;
  }

  bool holds_data(GraphTensorId tensor) const {
    return graph_.tensors[tensor].kind != TensorKind::kIntermediate || written_.contains(tensor);
  }

  void add(GraphNode node) {
    node.part = part_;
    node.id = instruction_;
    for (const GraphTensorId output : node.outputs) written_.insert(output);
    graph_.nodes.push_back(std::move(node));
  }

  // The arguments are the inputs, the tensors to write to, and then once more what is returned.
  void add_kernel_call(const FlatTable& call) {
    const FlatTable& op = listed_at(operators_, call.number<int32_t>(0), "an operator");
    const std::string_view name = op.bytes(0), overload = op.bytes(1);
    GraphNode node{.name = fmt::format("{}_{}", name.substr(name.rfind(':') + 1), instruction_),
                   .op = overload.empty() ? std::string(name) : fmt::format("{}.{}", name, overload),
                   .role = NodeRole::kFallback};
    std::vector<int64_t> arguments = call.integers<int32_t>(1);
    if (!arguments.empty()) {
      node.outputs = tensors_in(arguments.back());
      arguments.pop_back();
    }
    for (size_t place = 0; place < arguments.size(); ++place) {
      for (const GraphTensorId tensor : tensors_in(arguments[place])) {
        if (holds_data(tensor) || std::ranges::count(node.outputs, tensor) == 0) node.inputs.push_back(tensor);
      }
      if (const auto text = scalar_text(values_[arguments[place]])) {
        node.attributes.emplace_back(fmt::format("argument {}", place), *text);
      }
    }
    add(std::move(node));
  }

  void add_move(const FlatTable& call) {
    GraphNode node{.name = fmt::format("move_{}", instruction_),
                   .op = "move",
                   .role = NodeRole::kMove,
                   .inputs = tensors_in(call.number<int32_t>(0)),
                   .outputs = tensors_in(call.number<int32_t>(1))};
    if (!node.outputs.empty()) add(std::move(node));
  }

  void add_delegate_call(const FlatTable& call) {
    const auto index = call.number<int32_t>(0);
    if (index < 0 || index >= std::ssize(partitions_)) throw Malformed("it names a delegate that is not there");
    PtePartition& partition = partitions_[index];
    std::vector<GraphTensorId> arguments;
    for (const int64_t value : call.integers<int32_t>(1)) {
      for (const GraphTensorId tensor : tensors_in(value)) arguments.push_back(tensor);
    }
    const ContextGraph* compiled = compiled_graph(partition);
    const auto passed = [](const std::vector<GraphTensor>& ports) {
      return std::ssize(ports) - std::ranges::count_if(ports, is_kept_by_backend);
    };
    const bool agrees = compiled && passed(compiled->inputs) + passed(compiled->outputs) == std::ssize(arguments);
    // Nothing in the call says where the outputs begin, except that they hold no data yet.
    auto first_output = arguments.end();
    while (first_output != arguments.begin() && !holds_data(*(first_output - 1))) --first_output;
    if (agrees) first_output = arguments.begin() + passed(compiled->inputs);

    GraphNode node{.name = fmt::format("{}_{}", partition.method, index),
                   .op = partition.backend,
                   .role = NodeRole::kDelegate,
                   .inputs = {arguments.begin(), first_output},
                   .outputs = {first_output, arguments.end()},
                   .attributes = partition_properties(partition)};
    node.attributes.emplace_back("Size", human_bytes(partition.binary.bytes.size()));
    partition.inputs = compiled ? bind(compiled->inputs, agrees, node.inputs) : own_ports(node.inputs);
    partition.outputs = compiled ? bind(compiled->outputs, agrees, node.outputs) : own_ports(node.outputs);
    add(std::move(node));
  }

  static const ContextGraph* compiled_graph(const PtePartition& partition) {
    if (!partition.context) return nullptr;
    const auto found = std::ranges::find(partition.context->graphs, partition.graph_name, &ContextGraph::name);
    return found == partition.context->graphs.end() ? nullptr : &*found;
  }

  PtePort port_for(GraphTensor tensor, GraphTensorId value) const {
    const auto place = input_places_.find(value);
    return {std::move(tensor), value, place == input_places_.end() ? std::nullopt : std::optional(place->second)};
  }

  std::vector<PtePort> own_ports(const std::vector<GraphTensorId>& operands) const {
    std::vector<PtePort> ports;
    ports.reserve(operands.size());
    for (const GraphTensorId operand : operands) ports.push_back(port_for(graph_.tensors[operand], operand));
    return ports;
  }

  // Gives the program's tensors the names and scales that the context binary has for them. Those of its tensors that
  // stand for no argument are added to `operands`.
  std::vector<PtePort> bind(const std::vector<GraphTensor>& compiled, bool agrees,
                            std::vector<GraphTensorId>& operands) {
    std::vector<size_t> order(compiled.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t place) { return argument_number(compiled[place]); });
    std::vector<PtePort> ports(compiled.size());
    size_t next = 0;
    for (const size_t place : order) {
      const GraphTensor& port = compiled[place];
      if (agrees && !is_kept_by_backend(port)) {
        ports[place] = port_for(port, operands[next]);
        adopt(port, graph_.tensors[operands[next++]]);
        continue;
      }
      ports[place] = {port};
      operands.push_back(graph_.tensors.size());
      graph_.tensors.emplace_back(port).part = part_;
      if (is_kept_by_backend(port)) graph_.tensors.back().kind = TensorKind::kState;
    }
    return ports;
  }

  static void adopt(const GraphTensor& port, GraphTensor& own) {
    if (!own.name.starts_with("value_")) {
      own.attributes.emplace_back("Also named", port.name);
      return;
    }
    if (own.dtype != port.dtype) own.attributes.emplace_back("Type in the program", own.dtype);
    own.name = port.name;
    own.dtype = port.dtype;
    own.quantisation = port.quantisation;
  }

  const FlatTable& plan_;
  Graph& graph_;
  std::vector<PtePartition>& partitions_;
  GraphPartId part_;
  std::vector<FlatTable> values_;
  std::vector<FlatTable> operators_;
  std::map<int64_t, GraphTensorId> tensor_ids_;
  std::map<GraphTensorId, size_t> input_places_;
  std::set<GraphTensorId> written_;
  int64_t instruction_ = 0;  // As an ETDump numbers them.
};

// "get_max_seq_len = 128"
std::string constant_method_text(const FlatTable& plan) {
  const std::vector<FlatTable> values = plan.tables(kPlanValues);
  std::vector<std::string> results;
  for (const int64_t output : plan.integers<int32_t>(kPlanOutputs)) {
    results.push_back(scalar_text(listed_at(values, output, "a value")).value_or("..."));
  }
  return fmt::format("{} = {}", plan.bytes(kPlanName), join(results, ", "));
}

std::vector<std::string> first_few(std::vector<std::string> items) {
  constexpr size_t kShown = 8;
  if (items.size() > kShown) {
    items[kShown] = fmt::format("and {} more", items.size() - kShown);
    items.resize(kShown + 1);
  }
  return items;
}

void read_methods(PteProgram& program, WarningLog& warnings) {
  const std::string_view file = program.bytes->view();
  const std::vector<FlatTable> plans = FlatTable::root_of(file).tables(1);
  if (plans.empty()) throw Malformed("it has no methods");
  program.graph.parts.clear();
  std::vector<std::string> running, constants;
  for (const FlatTable& plan : plans) {
    std::vector<FlatTable> instructions;
    for (const FlatTable& chain : plan.tables(kPlanChains)) {
      for (const FlatTable& instruction : chain.tables(2)) instructions.push_back(instruction);
    }
    std::vector<PtePartition> partitions;
    for (const FlatTable& delegate : plan.tables(kPlanDelegates)) {
      partitions.push_back(read_partition(file, delegate, plan.bytes(kPlanName), partitions.size(), warnings));
    }
    if (instructions.empty()) {
      constants.push_back(constant_method_text(plan));
    } else {
      running.emplace_back(plan.bytes(kPlanName));
      MethodReader(plan, program, partitions).read(instructions);
    }
    std::ranges::move(partitions, std::back_inserter(program.partitions));
  }
  if (program.graph.parts.empty()) program.graph.parts.emplace_back();
  running = first_few(std::move(running));
  if (!constants.empty()) running.push_back(fmt::format("{} that only return a constant", constants.size()));
  program.properties.emplace_back("Methods", fmt::format("{}: {}", plans.size(), join(running, ", ")));
  for (const PtePartition& partition : program.partitions) {
    for (const auto& property : partition_properties(partition)) {
      if (std::ranges::count(program.properties, property) == 0) program.properties.push_back(property);
    }
  }
  if (!constants.empty()) program.properties.emplace_back("Constants", join(first_few(constants), "; "));
}

}  // namespace

bool is_pte(std::string_view head) {
  return head.size() >= 8 && head.substr(4, 2) == "ET" && is_digit(head[6]) && is_digit(head[7]) && head[3] == '\0';
}

PteProgram read_pte(const InputFile& file, WarningLog& warnings) try {
  PteProgram program{.bytes = std::make_shared<const FileBytes>(file)};
  const std::string_view bytes = program.bytes->view();
  if (!is_pte(bytes)) throw FileError(file.name(), "it is no ExecuTorch program (.pte)");
  if (bytes.substr(4, 4) != "ET12") throw Malformed(fmt::format("its version is {}, not ET12", bytes.substr(4, 4)));
  read_methods(program, warnings);
  return program;
} catch (const Malformed& error) {
  throw FileError(file.name(), fmt::format("this ExecuTorch program cannot be read: {}", error.what()));
}

}  // namespace opscope
