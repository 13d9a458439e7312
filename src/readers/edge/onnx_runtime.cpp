#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "readers/chrome/dialect.h"
#include "readers/edge/edge.h"
#include "readers/edge/inferences.h"

namespace opscope {
namespace edge {
namespace {

constexpr Problem kLaunchesOnly{
    "onnxruntime.no_kernels",
    "Nodes ran on a GPU, but no kernel is recorded. A node's time is then that of its launch, and a later copy takes "
    "up the wait. Kernels need a build with --enable_cuda_profiling or its like."};
constexpr Problem kEventLimit{"onnxruntime.event_limit",
                              "ONNX Runtime keeps 1,000,000 events, so later inferences are missing. Profile fewer."};

constexpr std::string_view kNodeSuffix = "_kernel_time", kProviderSuffix = "ExecutionProvider";

// [{"float":[1,3]},{"int64":[]}] gives "[[1,3],[]]" and "float,int64".
std::pair<StringId, StringId> shapes_and_types(const Json& tensors, StringPool& strings) {
  std::vector<std::string> shapes, types;
  for (const Json& tensor : tensors.items) {
    if (tensor.items.empty()) continue;
    Json shape = tensor.items.front();
    types.push_back(std::exchange(shape.key, ""));
    shapes.push_back(shape.dump());
  }
  if (shapes.empty()) return {};
  return {strings.intern("[" + join(shapes, ",") + "]"), strings.intern(join(types, ","))};
}

class RuntimeDialect final : public chrome::Dialect {
 public:
  RuntimeDialect(Profile& profile, TimelineBuilder& builder)
      : profile_(profile), strings_(profile.strings), builder_(builder) {}

  chrome::Syntax syntax() const override {
    static constexpr std::array kDifferForEachCall = {chrome::HotArgument{
        "thread_scheduling_stats", chrome::kDropped, [](std::string_view) { return std::optional<int64_t>(0); }}};
    return {kDifferForEachCall};
  }

  void on_span(const chrome::Event& event) override {
    constexpr int64_t kMostEvents = 1'000'000;
    if (++events_ == kMostEvents) profile_.warnings.report(kEventLimit);
    const std::string_view category = strings_[event.category], name = strings_[event.name];
    if (category == "Kernel") return add_kernel(event);
    if (category == "Node" && name.ends_with(kNodeSuffix)) return add_node(event);
    // Fences are no operators, and an executor would come between a loop and its body.
    if (category == "Node" || name.ends_with("Executor::Execute")) return;
    const Interval time{event.time, event.time + event.duration};
    if (name != "model_run") return add_aside(name, time, profile_, builder_);
    inferences_.windows.push_back(time);
    builder_.add_span({thread_of(event), event.name, SpanKind::kStep, event.time, event.duration});
  }
  void on_instant(const chrome::Event& /*event*/) override {}
  void on_flow(const chrome::Event& /*event*/) override {}

  void finish() {
    if (runs_on_gpu_ && kernels_ == 0) profile_.warnings.report(kLaunchesOnly);
    finish_profile(std::move(inferences_), profile_, builder_);
  }

 private:
  struct Node {
    OperatorCall cost;
    DetailsId details = kNoDetails;
  };

  TrackId thread_of(const chrome::Event& event) {
    return builder_.track(TrackKind::kThread, event.process, event.thread);
  }

  Node describe_node(const chrome::Event& event) {
    Json arguments = Json::parse(strings_[event.arguments]).value_or(Json{.type = Json::Type::kObject});
    std::string name(strings_[event.name]), type = arguments["op_name"].text, unit = arguments["provider"].text;
    name.resize(name.size() - kNodeSuffix.size());
    // A provider that compiles a subgraph gives it a name that starts with its own, and a type that means nothing.
    const bool is_partition = !unit.empty() && name.starts_with(unit);
    if (unit.ends_with(kProviderSuffix)) unit.resize(unit.size() - kProviderSuffix.size());
    if (unit.empty()) unit = kCpuUnit;
    runs_on_gpu_ |= unit == "CUDA" || unit == "ROCM" || unit == "Tensorrt" || unit == "Dml" || unit == "WebGpu";
    if (is_partition) type = fmt::format("{} partition", unit);
    if (type.empty()) type = "(unknown operator)";
    if (name.empty()) name = fmt::format("{} {}", type, arguments["node_index"].integer().value_or(nameless_++));
    Details details{.category = strings_.intern(unit), .operator_type = strings_.intern(is_partition ? "graph" : type)};
    std::tie(details.input_shapes, details.input_types) = shapes_and_types(arguments["input_type_shape"], strings_);
    std::tie(details.output_shapes, details.output_types) = shapes_and_types(arguments["output_type_shape"], strings_);
    arguments.items.push_back({Json::Type::kString, "node", name});
    details.arguments = strings_.intern(arguments.dump());
    return {{.op = strings_.intern(name),
             .op_type = strings_.intern(type),
             .kernel = strings_.intern(type),
             .unit = details.category,
             .role = type.starts_with("Memcpy") ? CostRole::kConversion : CostRole::kCompute},
            builder_.add_details(details)};
  }

  void add_node(const chrome::Event& event) {
    const auto known = nodes_.try_emplace({event.name, event.arguments});
    if (known.second) known.first->second = describe_node(event);
    const Node& node = known.first->second;
    OperatorCall& cost = inferences_.costs.calls.emplace_back(node.cost);
    cost.span = builder_.add_span(
        {thread_of(event), cost.op_type, SpanKind::kOperator, event.time, event.duration, node.details});
    latest_calls_[event.name] = inferences_.costs.calls.size() - 1;
  }

  // A kernel follows its node in the file. A node with kernels costs their time, since its own is a launch or a wait.
  void add_kernel(const chrome::Event& event) {
    const Json arguments = Json::parse(strings_[event.arguments]).value_or(Json());
    DetailsId& details = kernel_details_[event.arguments];
    if (details == kNoDetails)
      details = builder_.add_details({.category = event.category, .arguments = event.arguments});
    const TrackId stream = builder_.track(TrackKind::kStream, strings_.intern("GPU"),
                                          strings_.intern(trim("Stream " + arguments["stream"].text)), 0);
    const bool copies = strings_[event.name].starts_with("Memcpy");
    const SpanId span = builder_.add_span(
        {stream, event.name, copies ? SpanKind::kMemory : SpanKind::kCompute, event.time, event.duration, details});
    ++kernels_;
    const std::string& parent = arguments["parent_name"].text;
    const auto found = latest_calls_.find(strings_.intern(parent));
    if (inferences_.costs.calls.empty() || (!parent.empty() && found == latest_calls_.end())) return;
    OperatorCall& node = parent.empty() ? inferences_.costs.calls.back() : inferences_.costs.calls[found->second];
    builder_.ties().add(TieKind::kLaunch, TieEnd::kCause, kernels_, node.span);
    builder_.ties().add(TieKind::kLaunch, TieEnd::kEffect, kernels_, span);
    node.time = std::min(node.work() + event.duration, kLongestDuration);
  }

  Profile& profile_;
  StringPool& strings_;
  TimelineBuilder& builder_;
  Inferences inferences_;
  absl::flat_hash_map<std::pair<StringId, StringId>, Node> nodes_;
  absl::flat_hash_map<StringId, size_t> latest_calls_;
  absl::flat_hash_map<StringId, DetailsId> kernel_details_;
  int64_t events_ = 0;
  int64_t nameless_ = 0;
  uint64_t kernels_ = 0;
  bool runs_on_gpu_ = false;
};

bool sniff_runtime_profile(const Sample& sample) {
  const auto has = [&](std::string_view part) { return contains(sample.text, part); };
  const std::string_view text = trim(sample.text);
  return (text.starts_with('[') || text.starts_with('{')) && has("\"ph\"") &&
         ((has("\"Session\"") &&
           (has("\"model_loading_") || has("\"session_initialization\"") || has("\"model_run\""))) ||
          (has("\"Node\"") && has("_kernel_time\"") && has("\"op_name\"")));
}

std::vector<Profile> read_runtime_profile(const std::vector<InputFile>& files, const ReadOptions& options) {
  std::vector<Profile> profiles;
  Profile& profile = profiles.emplace_back(new_profile(files.front().name(), kOnnxRuntimeFormat.name, "ONNX Runtime"));
  TimelineBuilder builder(profile);
  RuntimeDialect dialect(profile, builder);
  chrome::read_trace(files.front(), options, dialect, profile, builder);
  dialect.finish();
  return profiles;
}

}  // namespace
}  // namespace edge

const Format kOnnxRuntimeFormat{.name = "onnxruntime",
                                .sniff = edge::sniff_runtime_profile,
                                .read = edge::read_runtime_profile,
                                .has_one_process = true};

}  // namespace opscope
