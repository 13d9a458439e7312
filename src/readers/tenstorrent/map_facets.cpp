#include "readers/tenstorrent/map_facets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "model/core_load.h"
#include "readers/tenstorrent/refusals.h"

namespace opscope::ttnn {
namespace {

// Time enough for each moment to have an instant of its own.
Nanos room_for(const MappedOperation& operation) {
  return std::max<Nanos>(operation.duration.value_or(0), operation.end - operation.begin + 1);
}

class MomentClock {
 public:
  MomentClock(const MemoryMap& map, Nanos origin) : map_(map), starts_{origin} {
    for (const MappedOperation& operation : map.operations)
      starts_.push_back(std::min(starts_.back() + room_for(operation), kLatestTime));
  }

  Nanos operator()(Moment moment) const {
    if (moment == kNever) return kUnknown;
    const OperationId id = map_.operation_at(moment);
    const MappedOperation& operation = map_.operations[id];
    return starts_[id] + (moment - operation.begin) * (room_for(operation) / (operation.end - operation.begin + 1));
  }

 private:
  const MemoryMap& map_;
  std::vector<Nanos> starts_;
};

using KernelCall = std::pair<OperationId, StringId>;

// Some reports of several devices list a kernel once for each.
std::vector<KernelCall> once_for_all_devices(const std::vector<KernelCall>& calls, size_t devices) {
  std::map<KernelCall, size_t> totals, seen;
  for (const KernelCall& call : calls) ++totals[call];
  std::vector<KernelCall> kept;
  for (const KernelCall& call : calls) {
    if (totals[call] % devices != 0 || seen[call]++ % devices == 0) kept.push_back(call);
  }
  return kept;
}

}  // namespace

void add_operation_spans(const MemoryMap& map, Profile& profile, TimelineBuilder& builder) {
  StringPool& strings = profile.strings;
  const MomentClock clock(map, 0);
  for (const MappedOperation& operation : map.operations) {
    std::vector<std::string> shapes, types;
    for (const MappedTensorId id : operation.inputs) {
      shapes.push_back(shape_text(map.tensors[id].shape.value_or(std::vector<int64_t>())));
      types.emplace_back(strings[map.tensors[id].dtype]);
    }
    const DetailsId details = builder.add_details({.input_shapes = strings.intern("[" + join(shapes, ",") + "]"),
                                                   .input_types = strings.intern(join(types, ",")),
                                                   .call_stack = operation.stack});
    builder.add_span(
        {builder.track(TrackKind::kThread, strings.intern("Host"), strings.intern("Operations, end to end")),
         operation.name, SpanKind::kOperator, clock(operation.begin), operation.duration.value_or(0), details});
  }
}

std::vector<MemorySpace> memory_spaces_of(const MemoryMap& map, Profile& profile) {
  StringPool& strings = profile.strings;
  const MomentClock clock(map, profile.timeline.extent.start);
  std::vector<MemorySpace> spaces;
  for (uint32_t index = 0; index < map.regions.size(); ++index) {
    const MemoryRegion& region = map.regions[index];
    MemorySpace space{.name = region.name,
                      .device = region.device,
                      .counted_per = strings.intern(region.on_cores ? "core" : "bank"),
                      .capacity = region.capacity};
    for (const MappedOperation& operation : map.operations) {
      const std::optional<RefusalInRegion> found = refusal_of(map, operation, strings);
      if (!found || found->region != index) continue;
      space.refusals.emplace_back(found->refusal).time = clock(operation.end);
      if (!space.capacity) space.capacity = found->capacity;
    }
    if (region.loads.empty()) {
      if (space.refusals.empty()) continue;
      space.levels.push_back({space.refusals.front().time, 0});
      spaces.push_back(std::move(space));
      continue;
    }
    for (const LoadPoint& point : region.loads) space.levels.push_back({clock(point.moment), point.load.total()});
    const uint32_t core = highest_load(region.loads).core;
    for (const MemoryBlock& block : map.blocks) {
      const int64_t bytes = map.loads(block, index) ? bytes_on_core(map, block, core) : 0;
      if (bytes == 0) continue;
      const std::string_view note = block.role == BlockRole::kScratch        ? " (circular buffers)"
                                    : block.role == BlockRole::kIntermediate ? " (intermediates)"
                                                                             : "";
      space.allocations.push_back({.address = block.address,
                                   .bytes = bytes,
                                   .allocated_at = clock(block.from),
                                   .freed_at = clock(block.until),
                                   .owner_name = strings.intern(fmt::format(
                                       "{}{}", strings[map.operations[map.operation_at(block.from)].name], note))});
    }
    spaces.push_back(std::move(space));
  }
  return spaces;
}

Graph operation_graph(const MemoryMap& map, const StringPool& strings) {
  Graph graph;
  for (const MappedTensor& tensor : map.tensors) {
    const TensorKind kind = tensor.producers.empty()   ? TensorKind::kInput
                            : tensor.consumers.empty() ? TensorKind::kOutput
                                                       : TensorKind::kIntermediate;
    graph.tensors.push_back({.name = fmt::format("tensor {}", tensor.id),
                             .kind = kind,
                             .dtype = lower(strings[tensor.dtype]),
                             .shape = tensor.shape,
                             .layout = std::string(strings[tensor.layout]),
                             .id = tensor.id});
    if (tensor.space != StringId::kEmpty)
      graph.tensors.back().attributes.emplace_back(
          "Memory", fmt::format("{} {}", strings[tensor.space], strings[tensor.placement]));
  }
  for (OperationId id = 0; id < map.operations.size(); ++id) {
    const MappedOperation& operation = map.operations[id];
    GraphNode node{.name = fmt::format("{} {}", operation.id, strings[operation.name]),
                   .op = std::string(strings[operation.name]),
                   .role = operation.only_frees ? NodeRole::kFreeMemory : NodeRole::kCompute,
                   .id = operation.id,
                   .inputs = operation.inputs,
                   .outputs = operation.outputs};
    for (const LinkedKernel& kernel : map.links_of(id)) node.time = node.time.value_or(0) + kernel.time.value_or(0);
    if (operation.line)
      node.attributes.emplace_back("Source", fmt::format("{}:{}", strings[operation.file], *operation.line));
    graph.nodes.push_back(std::move(node));
  }
  return graph;
}

void link_dispatches(const OperatorCalls& log, MemoryMap& map, Profile& profile) {
  std::vector<MergedCall> rows = merge_devices(log, ordered_calls(log));
  std::erase_if(rows, [](const MergedCall& row) { return row.dispatch->place != CallPlace::kDevice; });
  std::vector<KernelCall> calls;
  for (OperationId id = 0; id < map.operations.size(); ++id) {
    for (const OperationEvent& event : map.operations[id].events) {
      if (event.is_kernel) calls.emplace_back(id, event.name);
    }
  }
  const auto matching = [&](const std::vector<KernelCall>& some) -> size_t {
    const auto is_same = [&](const KernelCall& call, const MergedCall& row) { return call.second == row.dispatch->op; };
    return std::ranges::mismatch(some, rows, is_same).in1 - some.begin();
  };
  if (matching(calls) < calls.size() && !rows.empty()) {
    const std::vector<KernelCall> collapsed = once_for_all_devices(calls, rows.front().parts.size());
    if (matching(collapsed) >= matching(calls)) calls = collapsed;
  }
  if (const size_t matched = matching(calls); matched < calls.size()) {
    const MappedOperation& operation = map.operations[calls[matched].first];
    const std::string found =
        matched == rows.size()
            ? "has ended"
            : fmt::format("has {} in row {}", profile.strings[rows[matched].dispatch->op], rows[matched].dispatch->id);
    return profile.warnings.report(
        {"tenstorrent.reports_differ",
         fmt::format("The memory and performance reports do not link up: operation {} ({}) runs {} where the "
                     "performance report {}. Record both from the same test.",
                     operation.id, profile.strings[operation.name], profile.strings[calls[matched].second], found)});
  }
  for (size_t index = 0; index < calls.size(); ++index) {
    const MergedCall& row = rows[index];
    map.links.push_back({calls[index].first, row.dispatch->id, calls[index].second,
                         row.time ? std::optional<Nanos>(std::llround(*row.time)) : std::nullopt, row.dispatch->gap});
  }
}

}  // namespace opscope::ttnn
