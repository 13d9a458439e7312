#pragma once

#include <array>
#include <concepts>
#include <string>

#include "model/profile.h"

// What an exported trace holds besides its events, described once for the writer and the reader (docs/export.md).
// Each list goes into metadata events, as rows that are arrays. A row may grow at its end and a list of codes likewise;
// any other change needs a new version.

namespace opscope::exported {

inline constexpr int64_t kVersion = 1;
inline constexpr std::string_view kVersionKey = "opscope_trace_version";
inline constexpr std::string_view kListPrefix = "opscope.";
inline constexpr std::string_view kProfileList = "profile";  // It begins a profile.
// The arguments that each span gets.
inline constexpr std::string_view kIdKey = "opscope_id";
inline constexpr std::string_view kTypeKey = "opscope_type";
inline constexpr std::string_view kCauseKey = "opscope_cause";

// An enumerator is written as its place in these.
constexpr auto codes(SpanKind /*any*/) {
  using K = SpanKind;
  return std::array{K::kOther,  K::kOperator, K::kAnnotation,    K::kStep,   K::kRuntime, K::kFrame,
                    K::kModule, K::kCompute,  K::kCommunication, K::kMemory, K::kSync,    K::kInstant};
}
constexpr auto codes(SpanRole /*any*/) {
  using R = SpanRole;
  return std::array{R::kNone,    R::kUserRange,    R::kCommunication, R::kInferShape,
                    R::kCompute, R::kNodeCreation, R::kOtherPhase};
}
constexpr auto codes(TrackKind /*any*/) {
  using K = TrackKind;
  return std::array{K::kThread, K::kFrames, K::kStream, K::kStreamMarkers, K::kAsync, K::kProfiler};
}
constexpr auto codes(Stage /*any*/) {
  return std::array{Stage::kOther, Stage::kDataLoader, Stage::kForward, Stage::kBackward, Stage::kOptimizer};
}

// What many spans share. Their arguments are on the events, where viewers show them.
struct SpanType {
  SpanKind kind = SpanKind::kOther;
  SpanRole role = SpanRole::kNone;
  Details details;
};

// Viewers want the spans of a thread to nest, so a track whose spans cross is several threads.
struct Lane {
  int64_t thread = 0;
  int64_t track = 0;
};

// What must be known before the events.
struct Layout {
  std::vector<Track> tracks;
  std::vector<Lane> lanes;
  std::vector<SpanType> types;
  std::vector<std::pair<StringId, StringId>> counters;  // Process and name. A sample's `tid` is its place here.
};

// The writer passes constant rows, and the reader rows to fill.
template <typename Given, typename Row>
concept Is = std::same_as<std::remove_const_t<Given>, Row>;

// `io(...)` passes plain values, io.time() an instant, and io.span() the id of a span.
void fields(auto& io, Is<Profile> auto& one) {
  io(one.rank, one.capture, one.framework, one.world_size, one.properties, one.environment, one.lacks_kernels);
  io.clock_origin(one.timeline.clock_origin);
  io(one.hardware.platform, one.hardware.devices, one.hardware.process_cpu_utilization,
     one.hardware.system_cpu_utilization, one.parallelism.sizes, one.parallelism.groups);
  io(one.counts_cycles, one.clock_mhz);
}
void fields(auto& io, Is<Device> auto& one) {
  io(one.id, one.name, one.architecture, one.memory_bytes, one.cores, one.vector_cores, one.clock_mhz);
}
void fields(auto& io, Is<ProcessGroup> auto& one) { io(one.name, one.id, one.role, one.ranks, one.own_index); }
void fields(auto& io, Is<Track> auto& one) {
  io(one.kind, one.process, one.thread, one.process_name, one.name, one.device);
}
void fields(auto& io, Is<Lane> auto& one) { io(one.thread, one.track); }
void fields(auto& io, Is<KernelDetails> auto& one) {
  io(one.grid, one.block, one.registers, one.shared_memory_bytes, one.blocks_per_sm, one.occupancy,
     one.uses_tensor_cores, one.has_static_shape, one.vector_blocks);
}
void fields(auto& io, Is<SpanType> auto& one) {
  auto& details = one.details;
  io(one.kind, one.role, details.category, details.input_shapes, details.input_types, details.module, details.bytes,
     details.kernel, details.operator_type, details.output_shapes, details.output_types, details.input_values,
     details.call_stack);
}
void fields(auto& io, Is<Step> auto& one) { io.interval(one.window)(one.number); }
void fields(auto& io, Is<StageMark> auto& one) { io.interval(one.window)(one.stage, one.bridges_gaps); }
void fields(auto& io, Is<Flow> auto& one) { io.span(one.from).span(one.to); }
void fields(auto& io, Is<Packets> auto& one) { io(one.bytes, one.count, one.time); }
void fields(auto& io, Is<LinkUse> auto& one) { io(one.link, one.bytes, one.time, one.packets); }
void fields(auto& io, Is<Collective> auto& one) {
  io.span(one.span)(one.operation, one.group, one.members, one.group_size, one.sequence, one.bytes, one.transit_time,
                    one.wait_time, one.synchronization_time, one.links, one.peer, one.copies);
}
void fields(auto& io, Is<Transfer> auto& one) {
  io(one.step, one.operation, one.group, one.link, one.source_index, one.destination_index, one.source_rank,
     one.destination_rank, one.bytes, one.time);
}
void fields(auto& io, Is<ReportedStep> auto& one) {
  io(one.step, one.device, one.compute, one.comm, one.exposed_comm, one.idle, one.bubble, one.preparing);
}
void fields(auto& io, Is<MemorySpace> auto& one) {
  io(one.name, one.device, one.levels_are_relative, one.counted_per, one.capacity);
}
void fields(auto& io, Is<Allocation> auto& one) {
  io.time(one.allocated_at).time(one.freed_at).span(one.allocated_by).span(one.freed_by);
  io(one.address, one.bytes, one.owner_name);
}
void fields(auto& io, Is<MemoryLevel> auto& one) {
  io.time(one.time)(one.allocated, one.reserved, one.peak_allocated, one.peak_reserved);
}
void fields(auto& io, Is<MetricColumn> auto& one) { io(one.name); }
void fields(auto& io, Is<SpanId> auto& one) { io.span(one); }
void fields(auto& io, auto& pair) requires requires { pair.second; }
{ io(pair.first, pair.second); }

void layout_lists(auto& io, Is<Layout> auto& layout) {
  io.list("tracks", layout.tracks);
  io.list("lanes", layout.lanes);
  io.list("types", layout.types);
  io.list("counters", layout.counters);
}

// The writer passes the steps, memory and metrics that it selected; the reader, the profile's own.
void profile_lists(auto& io, Is<Profile> auto& profile, auto& steps, auto& memory, Is<Metrics> auto& metrics) {
  io.list("steps", steps);
  io.list("stage_marks", profile.timeline.stage_marks);
  io.list("flows", profile.timeline.flows);
  io.list("collectives", profile.collectives);
  io.list("transfers", profile.transfers);
  io.list("reported_steps", profile.reported_steps);
  io.list("memory", memory);
  for (size_t index = 0; index < memory.size(); ++index) {
    io.list("allocations." + std::to_string(index), memory[index].allocations);
    io.list("reservations." + std::to_string(index), memory[index].reservations);
    io.list("levels." + std::to_string(index), memory[index].levels);
  }
  io.list("metric_spans", metrics.span);
  io.list("metrics", metrics.columns);
  for (size_t index = 0; index < metrics.columns.size(); ++index) {
    io.list("metric." + std::to_string(index), metrics.columns[index].value);
  }
}

}  // namespace opscope::exported
