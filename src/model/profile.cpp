#include "model/profile.h"

#include <algorithm>

#include "base/heap_bytes.h"
#include "model/communication_log.h"
#include "model/dispatch_log.h"
#include "model/flight_record.h"
#include "model/graph.h"
#include "model/memory_map.h"
#include "model/traffic.h"
#include "model/unit_costs.h"

namespace opscope {

bool Profile::has(Facet facet) const {
  const auto any_span = [&](auto test) { return std::ranges::any_of(timeline.spans.kind, test); };
  const auto any_details = [&](StringId Details::*field) {
    return std::ranges::any_of(timeline.details, [&](const Details& set) { return set.*field != StringId::kEmpty; });
  };
  const auto has_stacks = [](const MemorySpace& space) {
    return std::ranges::any_of(space.allocations, [](const Allocation& one) { return one.stack != StringId::kEmpty; });
  };
  switch (facet) {
    case Facet::kTimeline:
      return timeline.spans.size() > 0 || !timeline.counters.empty();
    case Facet::kOperators:
      return any_span([](SpanKind kind) { return kind == SpanKind::kOperator; }) || any_details(&Details::module);
    case Facet::kRuntimeCalls:
      return any_span([](SpanKind kind) { return kind == SpanKind::kRuntime; });
    case Facet::kDeviceWork:
      return any_span(is_device_work) || !measured_kernels.empty();
    case Facet::kMeasuredKernels:
      return !measured_kernels.empty();
    case Facet::kShapes:
      return any_details(&Details::input_shapes);
    case Facet::kModules:
      return any_details(&Details::module) || any_span([](SpanKind kind) { return kind == SpanKind::kModule; });
    case Facet::kStacks:
      return any_details(&Details::call_stack) || any_span([](SpanKind kind) { return kind == SpanKind::kFrame; }) ||
             std::ranges::any_of(memory, has_stacks);
    case Facet::kServerSteps:
      return std::ranges::count(timeline.classes, HostWork::kServerStep, &SpanClass::work) > 0;
    case Facet::kFlightRecord:
      return flight_record != nullptr;
    case Facet::kUnitCosts:
      return unit_costs != nullptr;
    case Facet::kCollectives:
      return !collectives.empty();
    case Facet::kDispatches:
      return dispatches != nullptr;
    case Facet::kTraffic:
      return traffic != nullptr;
    case Facet::kTopology:
      return topology != nullptr;
    case Facet::kMemory:
      return !memory.empty();
    case Facet::kMemoryMap:
      return memory_map != nullptr;
    case Facet::kGraph:
      return graph != nullptr;
    case Facet::kTensorStats:
      return !tensor_stats.tensors.empty() || !tensor_stats.checks.empty();
  }
  return false;
}

std::optional<bool> Profile::uses_matrix_unit(SpanId id) const {
  if (timeline.spans.kind[id] != SpanKind::kCompute) return std::nullopt;
  if (const std::optional<bool> known = class_of(id).uses_matrix_unit) return known;
  // Old traces name no platform, and come from these two.
  const bool names_tell = hardware.platform.empty() || hardware.platform == "CUDA" || hardware.platform == "ROCm";
  return names_tell ? std::optional(false) : std::nullopt;
}

size_t Profile::footprint() const {
  constexpr size_t kBytesPerString = 48;
  const auto total = [](const auto&... parts) { return (heap_bytes(parts) + ...); };
  return strings.bytes() + strings.size() * kBytesPerString +
         total(timeline, collectives, memory, memory_map, graph, dispatches, traffic, tensor_stats, metrics, unit_costs,
               transfers, communication_log, flight_record, measured_kernels);
}

std::string_view facet_name(Facet facet) {
  switch (facet) {
    case Facet::kTimeline:
      return "timeline";
    case Facet::kOperators:
      return "operators";
    case Facet::kRuntimeCalls:
      return "calls into a device's runtime";
    case Facet::kDeviceWork:
      return "device work";
    case Facet::kMeasuredKernels:
      return "hardware counters of kernels";
    case Facet::kShapes:
      return "input shapes";
    case Facet::kModules:
      return "modules";
    case Facet::kStacks:
      return "Python stacks";
    case Facet::kServerSteps:
      return "steps of an inference server";
    case Facet::kFlightRecord:
      return "flight-recorder dump";
    case Facet::kUnitCosts:
      return "costs by operator and unit of an NPU";
    case Facet::kCollectives:
      return "collectives";
    case Facet::kDispatches:
      return "table of dispatched operations";
    case Facet::kTraffic:
      return "on-chip network traffic";
    case Facet::kTopology:
      return "description of its chips and links";
    case Facet::kMemory:
      return "memory records";
    case Facet::kMemoryMap:
      return "map of memory by operation";
    case Facet::kGraph:
      return "graph";
    case Facet::kTensorStats:
      return "tensor statistics";
  }
  return "";
}

}  // namespace opscope
