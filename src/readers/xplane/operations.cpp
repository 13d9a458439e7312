#include "readers/xplane/operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "base/text.h"
#include "catalog/collectives.h"
#include "catalog/frames.h"
#include "catalog/hlo.h"
#include "catalog/kernels.h"
#include "readers/gpu/recording.h"

namespace opscope::xplane {
namespace {

bool is_letter(char c) { return c >= 'a' && c <= 'z'; }
std::string_view before_dot(std::string_view name) { return name.substr(0, name.find('.')); }

// Of text such as "regs:38 grid:160,1,1".
std::string_view setting_in(std::string_view details, std::string_view keys) {
  for (const std::string_view word : split(details, ' ')) {
    const size_t colon = word.find(':');
    if (colon != word.npos && std::ranges::count(split(keys, '|'), word.substr(0, colon)) > 0)
      return word.substr(colon + 1);
  }
  return {};
}

int64_t number_in(std::string_view details, std::string_view keys) {
  return parse_integer(setting_in(details, keys)).value_or(kUnknown);
}

// Lines such as "model.py:12" or "model.py:12:4", the innermost first.
std::string stack_in(std::string_view lines) {
  std::vector<std::string> frames;
  for (std::string_view file : split(lines, '\n')) {
    std::optional<int64_t> line;
    for (size_t colon = 0; (colon = file.rfind(':')) != file.npos && parse_integer(file.substr(colon + 1));) {
      line = parse_integer(file.substr(colon + 1));
      file = file.substr(0, colon);
    }
    if (line) frames.push_back(PythonFrame{file, *line, kUnnamedFunction}.text());
  }
  return join(frames, "\n");
}

// Sets the module and the source lines, and returns the framework's name for the operation.
std::string add_origin(const EventText& event, Programs& programs, StringPool& strings, Details& details) {
  const Json& stats = event.stats;
  const std::string& program = stats["hlo_module"].text;
  InstructionOrigin origin =
      programs.origin_of(fmt::format("{}({})", program, stats["program_id"].text), stats["hlo_op"].text);
  if (contains(stats["name"].text, "/")) origin.scope = stats["name"].text;
  if (!stats["tf_op"].text.empty() && !stats["tf_op"].text.starts_with("XlaModule")) origin.scope = stats["tf_op"].text;
  if (origin.stack.empty())
    origin.stack = stack_in(stats[stats["source_stack"].text.empty() ? "source" : "source_stack"].text);
  const OperationScope scope = split_scope(origin.scope);
  details.module = strings.intern(scope.module.empty() ? program : scope.module);
  details.call_stack = strings.intern(origin.stack);
  details.arguments = strings.intern(stats.items.empty() ? "" : stats.dump());
  return std::string(scope.module.empty() && !contains(origin.scope, ":") ? "" : scope.type);
}

bool communicates(std::string_view name) { return kernel_class(name).family == Family::kCommunication; }

struct Tensors {
  std::vector<std::string> shapes;
  std::vector<std::string> types;
  double bytes = 0;
};

// Each "bf16[8,128]" in the text.
Tensors tensors_in(std::string_view text) {
  Tensors tensors;
  for (size_t open = 0, close = 0; (open = text.find('[', close)) != text.npos;) {
    if ((close = text.find(']', open)) == text.npos) break;
    const size_t first = text.find_last_of(" (,[]", open == 0 ? 0 : open - 1) + 1;
    const std::string_view type = text.substr(first, open - std::min(first, open));
    tensors.shapes.emplace_back(text.substr(open, close + 1 - open));
    tensors.types.emplace_back(type);
    auto bytes = static_cast<double>(data_type_named(type).value_or(DataType()).bytes);
    for (const std::string_view size : split(text.substr(open + 1, close - open - 1), ','))
      bytes *= size.empty() ? 1 : parse_double(size).value_or(0);
    tensors.bytes += bytes;
  }
  return tensors;
}

// The inputs and outputs of "%name = bf16[8,128]{1,0:T(8,128)} opcode(bf16[8,128]{1,0} %input), ...".
std::pair<Tensors, Tensors> tensors_of(std::string_view instruction) {
  size_t open = instruction.find('(');
  for (; open != instruction.npos; open = instruction.find('(', open + 1)) {
    if (open > 0 && is_letter(instruction[open - 1])) break;
  }
  if (open == instruction.npos) return {};
  size_t close = open + 1;
  for (int depth = 1; close < instruction.size() && depth > 0; ++close)
    depth += instruction[close] == '(' ? 1 : instruction[close] == ')' ? -1 : 0;
  return {tensors_in(instruction.substr(open, close - open)), tensors_in(instruction.substr(0, open))};
}

std::optional<double> amount_of(const Json& stat) {
  const std::optional<double> amount = stat.number();
  return amount >= 0 && amount < 1e30 ? amount : std::nullopt;
}

void add_costs(const EventText& event, std::string_view category, StringPool& strings, DescribedWork& work) {
  Details& details = work.details;
  const auto [inputs, outputs] = tensors_of(event.full_name);
  if (work.kind == SpanKind::kCommunication) {
    const double bytes = is_sized_by_output(collective_operation_in(category)) ? outputs.bytes : inputs.bytes;
    // A start's output repeats its input, and the matching end moves nothing more.
    const bool is_half = category.ends_with("-done") || (category.ends_with("-start") && contains(category, "gather"));
    if (bytes > 0 && bytes < 1e18 && !is_half) details.bytes = std::llround(bytes);
    return;
  }
  const Json& model_flops = event.stats["model_flops"];
  const std::optional<double> flops = amount_of(model_flops.is_null() ? event.stats["flops"] : model_flops),
                              bytes = amount_of(event.stats["bytes_accessed"]);
  // The compiler cannot see into a custom call, and writes 0 for unknown.
  if (work.kind != SpanKind::kCompute || !flops || !(bytes > 0) || (flops == 0 && category == "custom-call")) return;
  details.stated_flops = flops;
  details.stated_bytes = bytes;
  details.input_shapes = strings.intern("[" + join(inputs.shapes, ",") + "]");
  details.input_types = strings.intern(join(inputs.types, ","));
  details.output_shapes = strings.intern("[" + join(outputs.shapes, ",") + "]");
  details.output_types = strings.intern(join(outputs.types, ","));
}

}  // namespace

OperationScope split_scope(std::string_view scope) {
  scope = scope.substr(0, scope.find_first_of("[;"));
  const size_t slash = scope.rfind('/');
  std::string_view type = scope.substr(slash + 1);
  if (type.ends_with(':')) type.remove_suffix(1);
  return {slash == scope.npos ? "" : scope.substr(0, slash), type.substr(type.rfind(':') + 1)};
}

DescribedWork describe_kernel(const EventText& event, std::optional<int64_t> cores, Programs& programs,
                              StringPool& strings) {
  DescribedWork work;
  const std::string type = add_origin(event, programs, strings, work.details);
  const Json &copy = event.stats["memcpy_details"], &fill = event.stats["memset_details"];
  if (!copy.is_null() || !fill.is_null()) {
    work.kind = SpanKind::kMemory;
    const int64_t bytes = number_in(copy.text + fill.text, "size|num_bytes");
    if (bytes > 0) work.details.bytes = bytes;
    return work;
  }
  // The kernel's own name says whether it communicates, and then its instruction says how.
  const std::string_view instruction = before_dot(event.stats["hlo_op"].text);
  if (communicates(event.name)) {
    work.details.operator_type = strings.intern(communicates(instruction) ? instruction : "");
  } else if (!communicates(type)) {
    work.details.operator_type = strings.intern(type);
  }
  const std::string& launch = event.stats["kernel_details"].text;
  const gpu::LaunchShape shape{
      gpu::sizes_in(setting_in(launch, "grid")), gpu::sizes_in(setting_in(launch, "block")), number_in(launch, "regs"),
      gpu::known_sum(number_in(launch, "shm|static_shared|group_mem"), number_in(launch, "dynamic_shared"))};
  work.details.kernel = shape.details(strings, cores);
  if (const std::optional<double> share = parse_double(setting_in(launch, "occ_pct")); share > 0 && share <= 100)
    work.details.kernel.occupancy = share;
  return work;
}

DescribedWork describe_operation(const EventText& event, Programs& programs, StringPool& strings) {
  const std::string& category = event.stats["hlo_category"].text;
  DescribedWork work;
  switch (std::min(hlo_work_of(category), hlo_work_of(before_dot(event.name)))) {
    case HloWork::kEncloses:
      work.kind = SpanKind::kAnnotation;
      break;
    case HloWork::kCommunicates:
      work.kind = SpanKind::kCommunication;
      break;
    case HloWork::kCopies:
      work.kind = SpanKind::kMemory;
      break;
    case HloWork::kComputes:
      break;
  }
  std::string type = add_origin(event, programs, strings, work.details);
  const std::string_view word = category.empty() ? before_dot(event.name) : category;
  // A TPU runs every matrix multiplication as a convolution, so only the scope tells the two apart.
  const bool multiplies = is_matrix_family(kernel_class(category).family);
  if (multiplies) work.details.kernel.uses_tensor_cores = true;
  const bool scope_tells_more =
      category.empty() || category == "custom-call" || (multiplies && is_matrix_family(kernel_class(type).family));
  if (work.kind != SpanKind::kCompute || !scope_tells_more || type.empty()) type = word;
  if (work.kind != SpanKind::kCompute || !communicates(type)) work.details.operator_type = strings.intern(type);
  add_costs(event, word, strings, work);
  return work;
}

}  // namespace opscope::xplane
