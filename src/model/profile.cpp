#include "model/profile.h"

#include <algorithm>

#include "base/heap_bytes.h"
#include "model/communication_log.h"
#include "model/flight_record.h"
#include "model/graph.h"
#include "model/memory_map.h"
#include "model/operator_calls.h"
#include "model/traffic.h"

namespace opscope {

bool Profile::has(Facet facet) const {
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
      return timeline.has_kind(SpanKind::kOperator) || any_details(&Details::module);
    case Facet::kRuntimeCalls:
      return timeline.has_kind(SpanKind::kRuntime);
    case Facet::kDeviceWork:
      return std::ranges::any_of(std::array{SpanKind::kCompute, SpanKind::kCommunication, SpanKind::kMemory},
                                 [&](SpanKind kind) { return timeline.has_kind(kind); }) ||
             !measured_kernels.empty();
    case Facet::kMeasuredKernels:
      return !measured_kernels.empty();
    case Facet::kShapes:
      return any_details(&Details::input_shapes);
    case Facet::kModules:
      return any_details(&Details::module) || timeline.has_kind(SpanKind::kModule);
    case Facet::kStacks:
      return any_details(&Details::call_stack) || timeline.has_kind(SpanKind::kFrame) ||
             std::ranges::any_of(memory, has_stacks);
    case Facet::kServerSteps:
      return std::ranges::count(timeline.classes, HostWork::kServerStep, &SpanClass::work) > 0;
    case Facet::kFlightRecord:
      return flight_record != nullptr;
    case Facet::kUnitCosts:
      return operator_calls && operator_calls->order != CallOrder::kQueued;
    case Facet::kCollectives:
      return !collectives.empty();
    case Facet::kDispatches:
      return operator_calls && operator_calls->order == CallOrder::kQueued;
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
         total(timeline, collectives, memory, memory_map, graph, operator_calls, traffic, tensor_stats, metrics,
               transfers, communication_log, flight_record, measured_kernels);
}

std::string_view facet_name(Facet facet) {
  static constexpr std::pair<Facet, std::string_view> kNames[] = {
      {Facet::kTimeline, "timeline"},
      {Facet::kOperators, "operators"},
      {Facet::kRuntimeCalls, "calls into a device's runtime"},
      {Facet::kDeviceWork, "device work"},
      {Facet::kMeasuredKernels, "hardware counters of kernels"},
      {Facet::kShapes, "input shapes"},
      {Facet::kModules, "modules"},
      {Facet::kStacks, "Python stacks"},
      {Facet::kServerSteps, "steps of an inference server"},
      {Facet::kFlightRecord, "flight-recorder dump"},
      {Facet::kUnitCosts, "costs by operator and unit of an NPU"},
      {Facet::kCollectives, "collectives"},
      {Facet::kDispatches, "table of dispatched operations"},
      {Facet::kTraffic, "on-chip network traffic"},
      {Facet::kTopology, "description of its chips and links"},
      {Facet::kMemory, "memory records"},
      {Facet::kMemoryMap, "map of memory by operation"},
      {Facet::kGraph, "graph"},
      {Facet::kTensorStats, "tensor statistics"},
  };
  const auto* found = std::ranges::find(kNames, facet, &std::pair<Facet, std::string_view>::first);
  return found == std::end(kNames) ? "" : found->second;
}

}  // namespace opscope
