#include "readers/ascend/operands.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/json_writer.h"
#include "base/numbers.h"
#include "base/text.h"
#include "catalog/ascend.h"

namespace opscope::ascend {
namespace {

struct DataType {
  std::string_view cann, hccl;  // The two libraries spell them differently.
  std::string_view name;        // As in PyTorch's traces, so that one analysis serves both.
  int64_t bytes;
};

const DataType* find_type(std::string_view type) {
  static constexpr std::array<DataType, 14> kTypes = {{
      {"FLOAT", "FP32", "float", 4},
      {"FLOAT16", "FP16", "c10::Half", 2},
      {"BF16", "BFP16", "c10::BFloat16", 2},
      {"DOUBLE", "FP64", "double", 8},
      {"INT8", "INT8", "signed char", 1},
      {"UINT8", "UINT8", "unsigned char", 1},
      {"INT16", "INT16", "short int", 2},
      {"UINT16", "UINT16", "short unsigned int", 2},
      {"INT32", "INT32", "int", 4},
      {"UINT32", "UINT32", "unsigned int", 4},
      {"INT64", "INT64", "long int", 8},
      {"UINT64", "UINT64", "long unsigned int", 8},
      {"INT128", "INT128", "int128", 16},
      {"BOOL", "BOOL", "bool", 1},
  }};
  if (type.starts_with("DT_")) type.remove_prefix(3);
  const auto* found =
      std::ranges::find_if(kTypes, [&](const DataType& one) { return one.cann == type || one.hccl == type; });
  return found == kTypes.end() ? nullptr : found;
}

std::string_view without_quotes(std::string_view text) {
  while (text.starts_with('"')) text.remove_prefix(1);
  while (text.ends_with('"')) text.remove_suffix(1);
  return text;
}

void write_shape(std::string_view sizes, JsonWriter& out) {
  out.begin_array();
  for (const std::string_view size : split(sizes, ',')) {
    if (const std::optional<int64_t> number = parse_integer(trim(size))) out.integer(*number);
  }
  out.end_array();
}

// An empty slot stands for a scalar or for an optional input that is absent.
std::string kernel_shapes(std::string_view shapes) {
  if (shapes.empty()) return "";
  std::string text;
  JsonWriter out(text);
  out.begin_array();
  for (const std::string_view sizes : split(without_quotes(shapes), ';')) write_shape(sizes, out);
  out.end_array();
  return text;
}

std::string kernel_types(std::string_view types) {
  std::vector<std::string> names;
  for (const std::string_view type : split(without_quotes(types), ';')) {
    const DataType* known = find_type(type);
    names.emplace_back(known != nullptr ? known->name : type);
  }
  return join(names, ",");
}

std::optional<bool> core_has_cube(std::string_view core) {
  const CoreKind kind = core_kind_named(core);
  return core.empty() ? std::nullopt : std::optional(kind == CoreKind::kMatrix || kind == CoreKind::kMostlyMatrix);
}

std::optional<bool> is_static(std::string_view state) {
  const std::string word = lower(state);
  return word == "static" || word == "dynamic" ? std::optional(word == "static") : std::nullopt;
}

// Inputs are on a line each. A semicolon within a line parts the tensors of a list.
std::vector<std::string_view> operator_inputs(std::string_view text) {
  std::vector<std::string_view> inputs = split(text, '\n');
  for (std::string_view& input : inputs) {
    input = trim(input);
    if (input.ends_with(';')) input.remove_suffix(1);
  }
  return inputs;
}

}  // namespace

DetailsId kernel_details(const KernelFacts& facts, Capture& capture) {
  const std::array<std::pair<std::string_view, std::string_view>, 12> arguments = {{
      {"Type", facts.type},
      {"Accelerator Core", facts.core},
      {"OP State", facts.state},
      {"Block Dim", facts.blocks},
      {"Mix Block Dim", facts.mix_blocks},
      {"HF32 Eligible", facts.hf32},
      {"Input Shapes", facts.input_shapes},
      {"Input Data Types", facts.input_types},
      {"Input Formats", facts.input_formats},
      {"Output Shapes", facts.output_shapes},
      {"Output Data Types", facts.output_types},
      {"Output Formats", facts.output_formats},
  }};
  const std::optional<bool> on_cube = facts.on_cube ? facts.on_cube : core_has_cube(facts.core);
  std::string key(1, !on_cube ? '?' : *on_cube ? 'y' : 'n');
  for (const auto& argument : arguments) key.append(argument.second).push_back('\0');
  DetailsId& known = capture.kernel_details[key];
  if (known != kNoDetails) return known;

  std::string json;
  JsonWriter out(json);
  out.begin_object();
  for (const auto& [name, value] : arguments) {
    if (!value.empty()) out.key(name).text(without_quotes(value));
  }
  out.end_object();
  StringPool& strings = capture.strings;
  const int64_t blocks = parse_scaled(facts.blocks, 0).value_or(0);
  return known = capture.builder.add_details(
             {.category = strings.intern(facts.core),
              .arguments = strings.intern(json),
              .input_shapes = strings.intern(kernel_shapes(facts.input_shapes)),
              .input_types = strings.intern(kernel_types(facts.input_types)),
              .kernel = {.grid = strings.intern(blocks > 0 ? fmt::format("[{}]", blocks) : ""),
                         .uses_tensor_cores = on_cube,
                         .has_static_shape = is_static(facts.state),
                         .vector_blocks = parse_scaled(facts.mix_blocks, 0)},
              .operator_type = strings.intern(facts.type),
              .output_shapes = strings.intern(kernel_shapes(facts.output_shapes)),
              .output_types = strings.intern(kernel_types(facts.output_types))});
}

bool is_cube_metric(std::string_view name) { return name.starts_with("aic_mac_") || name.starts_with("mac_"); }

std::string operator_shapes(std::string_view shapes, std::string_view types) {
  if (shapes.empty() && types.empty()) return "";
  std::string text;
  JsonWriter out(text);
  out.begin_array();
  for (const std::string_view input : operator_inputs(shapes)) {
    const bool is_list = contains(input, ";");
    if (is_list) out.begin_array();
    for (const std::string_view sizes : split(input, ';')) write_shape(sizes, out);
    if (is_list) out.end_array();
  }
  out.end_array();
  return text;
}

std::string operator_types(std::string_view types) {
  const std::vector<std::string_view> inputs = operator_inputs(types);
  return join({inputs.begin(), inputs.end()}, ",");
}

std::string operator_stack(std::string_view stack) {
  const std::vector<std::string_view> frames = operator_inputs(stack);
  return join({frames.begin(), frames.end()}, "\n");
}

std::optional<int64_t> type_bytes(std::string_view type) {
  const DataType* known = find_type(type);
  return known != nullptr ? std::optional(known->bytes) : std::nullopt;
}

}  // namespace opscope::ascend
