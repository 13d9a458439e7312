#include "writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "base/text.h"

namespace opscope::test {
namespace {

constexpr int kProcess = 41;

bool is_call(const PaddleNode& node) { return node.category == "CudaRuntime"; }

// The root, then its host events breadth first, each with its parent's place.
std::vector<std::pair<const PaddleNode*, int64_t>> breadth_first(const PaddleNode& root) {
  std::vector<std::pair<const PaddleNode*, int64_t>> order = {{&root, -1}};
  for (size_t at = 0; at < order.size(); ++at) {
    for (const PaddleNode& child : order[at].first->children) {
      if (!is_call(child)) order.emplace_back(&child, at);
    }
  }
  return order;
}

std::string micros(uint64_t nanos) {
  return fmt::format("{:.3f}", static_cast<double>(static_cast<float>(nanos) / 1000));
}

std::string span_json(const PaddleNode& node, std::string_view lane, Nanos origin, std::string_view arguments) {
  return fmt::format(R"({{"name": "{}[{} us]", {},
    "ts": {}, "dur": {}, "ph": "X", "cat": "{}",
    "args": {{"start_time": "{} us", "end_time": "{} us"{}}}}},
)",
                     node.name, micros(node.duration), lane, (kPaddleEpoch + node.start) / 1000, micros(node.duration),
                     node.category, micros(node.start - origin), micros(node.start + node.duration - origin),
                     arguments);
}

std::string shapes_json(const PaddleNode& node) {
  std::vector<std::string> inputs;
  for (const auto& input : node.inputs) {
    std::vector<std::string> sizes;
    for (const int64_t size : input.second) sizes.push_back(std::to_string(size));
    inputs.push_back(fmt::format(R"("{}":[[{}]])", input.first, join(sizes, ",")));
  }
  return node.category == "Operator" ? fmt::format(R"(, "input_shapes": {{{}}})", join(inputs, ",")) : "";
}

std::string memory_json(const PaddleMemory& event, std::string_view lane) {
  return fmt::format(R"({{"name": "[memory]", {}, "ts": {}, "ph": "i", "cat": "{}{}", "args": {{"place": "{}",
    "addr": "{}", "increase_bytes": {}, "current_allocated": {}, "current_reserved": 4096, "peak_allocated": 900,
    "peak_reserved": 4096}}}},
)",
                     lane, (kPaddleEpoch + event.time) / 1000, event.reserves ? "Reserved" : "",
                     event.bytes > 0 ? "Allocate" : "Free", event.place, event.address, event.bytes, event.allocated);
}

// A protobuf message under construction.
class Pb {
 public:
  Pb& number(uint32_t field, int64_t value) {
    protozero::pbf_writer(bytes_).add_int64(field, value);
    return *this;
  }
  Pb& real(uint32_t field, float value) {
    protozero::pbf_writer(bytes_).add_float(field, value);
    return *this;
  }
  Pb& text(uint32_t field, const std::string& value) {
    protozero::pbf_writer(bytes_).add_string(field, value);
    return *this;
  }
  Pb& message(uint32_t field, const Pb& inner) { return text(field, inner.bytes_); }
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

Pb event_pb(const PaddleNode& node) {
  static const std::map<std::string, int> kTypes = {{"Operator", 0},
                                                    {"Dataloader", 1},
                                                    {"ProfileStep", 2},
                                                    {"Kernel", 4},
                                                    {"Memcpy", 5},
                                                    {"UserDefined", 7},
                                                    {"OperatorInner", 8},
                                                    {"Forward", 9},
                                                    {"Backward", 10},
                                                    {"Optimization", 11},
                                                    {"Communication", 12},
                                                    {"PythonUserDefined", 14},
                                                    {"DygraphKernelLaunch", 15}};
  const Nanos start = kPaddleEpoch + node.start;
  Pb event;
  event.text(1, node.name);
  if (is_call(node)) return event.number(2, start).number(3, start + node.duration);
  event.number(2, kTypes.contains(node.category) ? kTypes.at(node.category) : 99);
  return event.number(3, start).number(4, start + node.duration);
}

Pb call_pb(const PaddleNode& call, int correlation, bool is_first_schema) {
  Pb node;
  node.message(1, event_pb(call).number(4, kProcess).number(5, kProcess).number(6, correlation));
  for (const PaddleNode& work : call.children) {
    Pb kernel;
    kernel.number(1, 256).number(2, 1).number(3, 1).number(4, 40).number(5, 2).number(6, 1);
    kernel.number(7, 1000).number(8, 24).number(9, 32);
    if (!is_first_schema) kernel.real(15, 0.5).real(17, 0.125);
    Pb event = event_pb(work).number(5, 0).number(7, 7).number(8, correlation);
    node.message(2, Pb().message(1, work.category == "Kernel" ? event.message(9, kernel)
                                                              : event.message(10, Pb().number(1, 64))));
  }
  return node;
}

Pb memory_pb(const PaddleMemory& event) {
  Pb fields;
  fields.number(1, kPaddleEpoch + event.time).number(2, (event.reserves ? 2 : 0) + (event.bytes < 0 ? 1 : 0));
  fields.number(3, event.address).number(6, event.bytes).text(7, event.place).number(8, event.allocated);
  return Pb().message(1, fields.number(9, 4096).number(10, 900).number(11, 4096));
}

Pb supplement_pb(const PaddleNode& node) {
  Pb shapes;
  for (const auto& input : node.inputs) {
    Pb sizes;
    for (const int64_t size : input.second) sizes.number(1, size);
    shapes.text(1, input.first).message(2, Pb().message(1, sizes));
  }
  return Pb().message(1, Pb().message(5, shapes));
}

}  // namespace

std::string paddle_json(const PaddleRecording& recording) {
  const PaddleNode root{.children = recording.events, .memory = recording.memory};
  const auto order = breadth_first(root);
  const Nanos origin = order.size() > 1 ? order[1].first->start : 0;
  const auto lane = [](std::string_view side) {
    return fmt::format(R"x("pid": {0}, "tid": "{0}({1})")x", kProcess, side);
  };
  std::string events;
  int correlation = 0;
  for (const auto& entry : order) {
    const PaddleNode& node = *entry.first;
    const bool native = node.category.starts_with("Operator");
    if (&node != &root) events += span_json(node, lane(native ? "C++" : "Python"), origin, shapes_json(node));
    for (const PaddleNode& call : node.children) {
      if (!is_call(call)) continue;
      const std::string tie = fmt::format(R"(, "correlation id": {})", ++correlation);
      events += span_json(call, lane("C++"), origin, tie);
      for (const PaddleNode& work : call.children) {
        const std::string kernel = R"(, "registers per thread": 32, "shared memory": 1024, "blocks per SM": 0.500000,
          "grid": [40, 2, 1], "block": [256, 1, 1], "theoretical achieved occupancy %": 12.500)";
        events += span_json(work, R"("pid": 0, "tid": 7)", origin,
                            tie + (work.category == "Kernel" ? kernel : R"(, "bytes": 64)"));
      }
    }
    for (const PaddleMemory& event : node.memory) events += memory_json(event, lane("C++"));
  }
  const std::string_view device = R"("deviceProperties": [{"id": 0, "name": "Synthetic GPU",
    "totalGlobalMem": 4024958976, "computeMajor": 7, "computeMinor": 0, "smCount": 160}],)";
  return fmt::format(R"({{"displayTimeUnit": "ms", "schemaVersion": "{}", "span_indx": "{}", {} "traceEvents": [
{}{{}}], "ExtraInfo": {{"41": "MainThread", "Process Cpu Utilization": "1.250000"}}}})",
                     recording.version, recording.span, recording.has_device ? device : "", events);
}

std::string paddle_protobuf(const PaddleRecording& recording) {
  const PaddleNode root{.children = recording.events, .memory = recording.memory};
  const bool is_first_schema = recording.version == "1.0.0";
  Pb thread;
  thread.number(1, kProcess);
  int correlation = 0, id = 0;
  for (const auto& entry : breadth_first(root)) {
    const PaddleNode& event = *entry.first;
    Pb node;
    node.number(1, id++).number(2, entry.second);
    node.message(3, &event == &root ? Pb().text(1, "root node").number(2, 7).number(3, 0).number(4, -1)
                                    : event_pb(event).number(5, kProcess).number(6, kProcess));
    for (const PaddleNode& call : event.children) {
      if (is_call(call)) node.message(4, call_pb(call, ++correlation, is_first_schema));
    }
    for (const PaddleMemory& change : event.memory) node.message(5, memory_pb(change));
    if (!event.inputs.empty()) node.message(6, supplement_pb(event));
    thread.message(2, node.text(40, "a field of some later version"));
  }
  Pb trace;
  trace.text(1, recording.version).number(2, recording.span).message(3, thread);
  trace.message(4, Pb().text(1, "41").text(2, "MainThread"));
  trace.message(4, Pb().text(1, "Process Cpu Utilization").text(2, "1.250000"));
  if (recording.has_device && !is_first_schema) {
    trace.message(5, Pb().number(1, 0).text(2, "Synthetic GPU").number(3, 4024958976).number(4, 7).number(13, 160));
  }
  return trace.bytes();
}

}  // namespace opscope::test
