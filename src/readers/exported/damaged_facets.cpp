#include "readers/exported/damaged_facets.h"

#include <algorithm>

#include "model/communication_log.h"
#include "model/graph.h"
#include "model/memory_map.h"
#include "model/operator_calls.h"
#include "model/traffic.h"

namespace opscope::exported {
namespace {

constexpr Problem kDamagedFacet{"trace.damaged_records",
                                "A graph, a memory map or a vendor's table was cut off or changed, and was left out."};
constexpr int64_t kLongestSide = 256;  // Of a chip's grid of cores.

using std::ranges::all_of;

bool are_indices(const std::vector<uint32_t>& ids, size_t count) {
  return all_of(ids, [&](uint32_t id) { return id < count; });
}

bool is_index_or_none(uint32_t id, size_t count) { return id < count || id == kNoIndex; }

bool is_duration(std::optional<Nanos> time) {
  return !time || (*time >= -kLongestDuration && *time <= kLongestDuration);
}

bool is_whole(const Graph& graph) {
  const size_t parts = graph.parts.size(), tensors = graph.tensors.size();
  const auto is_node = [&](const GraphNode& node) {
    return node.part < parts && are_indices(node.inputs, tensors) && are_indices(node.outputs, tensors) &&
           is_duration(node.time);
  };
  const auto is_tensor = [&](const GraphTensor& tensor) {
    const Quantisation& encoding = tensor.quantisation;
    return tensor.part < parts &&
           (encoding.zero_points.empty() || encoding.zero_points.size() == encoding.scales.size());
  };
  return parts > 0 && all_of(graph.nodes, is_node) && all_of(graph.tensors, is_tensor);
}

bool has_whole_blocks(const MemoryMap& map) {
  std::vector<GridCore> corners;
  for (const Spread& spread : map.spreads) {
    GridCore& corner = corners.emplace_back();
    for (const GridCore core : spread) corner = {std::max(corner.x, core.x), std::max(corner.y, core.y)};
  }
  return !corners.empty() && all_of(map.blocks, [&](const MemoryBlock& block) {
    if (block.region >= map.regions.size() || block.spread >= corners.size()) return false;
    const MemoryRegion& region = map.regions[block.region];
    const auto fits = [&](const MemoryRegion& grid) {
      return corners[block.spread].x < grid.columns && corners[block.spread].y < grid.rows;
    };
    return fits(region) && (region.part_of == kNoIndex || fits(map.regions[region.part_of])) &&
           is_index_or_none(block.tensor, map.tensors.size()) &&
           is_index_or_none(block.last_use, map.operations.size()) && block.bytes >= 0 && is_duration(block.bytes) &&
           (block.address == kUnknown || is_duration(block.address));
  });
}

bool is_whole(const MemoryMap& map, size_t checks) {
  const size_t blocks = map.blocks.size(), tensors = map.tensors.size(), operations = map.operations.size();
  const auto is_region = [&](const MemoryRegion& region) {
    const auto is_load = [&](const LoadPoint& point) {
      return operations > 0 && point.core < region.columns * region.rows;
    };
    return is_index_or_none(region.part_of, map.regions.size()) && region.columns > 0 && region.rows > 0 &&
           std::max(region.columns, region.rows) <= kLongestSide && all_of(region.loads, is_load);
  };
  const auto is_tensor = [&](const MappedTensor& tensor) {
    return is_index_or_none(tensor.block, blocks) && is_index_or_none(tensor.check, checks) &&
           are_indices(tensor.producers, operations) && are_indices(tensor.consumers, operations);
  };
  const auto is_operation = [&](const MappedOperation& one) {
    return are_indices(one.inputs, tensors) && are_indices(one.outputs, tensors) && one.begin <= one.end &&
           one.events.size() <= one.end - one.begin && is_duration(one.duration) &&
           all_of(one.events, [&](const OperationEvent& event) { return is_index_or_none(event.block, blocks); });
  };
  return (operations > 0 || blocks == 0) && all_of(map.regions, is_region) && has_whole_blocks(map) &&
         all_of(map.tensors, is_tensor) && all_of(map.operations, is_operation) &&
         std::ranges::is_sorted(map.operations, {}, &MappedOperation::begin) &&
         all_of(map.links, [&](const LinkedKernel& link) { return link.operation < operations; });
}

bool is_whole(const OperatorCalls& table) {
  return all_of(table.calls, [&](const OperatorCall& one) {
    return (table.order != CallOrder::kQueued || one.setup < table.setups.size()) && one.cores != 0 &&
           all_of(std::array{one.time, one.cycles, one.gap, one.host_time, one.dominant}, is_duration);
  });
}

bool is_whole(const Traffic& traffic) {
  return all_of(traffic.timelines, [](const TrafficTimeline& one) {
    return std::min(one.rows, one.columns) >= 0 && std::max(one.rows, one.columns) <= kLongestSide;
  });
}

}  // namespace

void drop_damaged_facets(Profile& profile) {
  const auto keep_if_whole = [&](auto& facet, auto... more) {
    if (!facet || is_whole(*facet, more...)) return;
    facet.reset();
    profile.warnings.report(kDamagedFacet);
  };
  keep_if_whole(profile.graph);
  keep_if_whole(profile.memory_map, profile.tensor_stats.checks.size());
  keep_if_whole(profile.operator_calls);
  keep_if_whole(profile.traffic);
  if (!profile.communication_log) return;
  // A trace must not be able to name a file for recipes to open.
  const auto log = std::make_shared<CommunicationLog>(*profile.communication_log);
  log->database.clear();
  profile.communication_log = log;
}

}  // namespace opscope::exported
