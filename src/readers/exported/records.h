#pragma once

#include <array>
#include <concepts>
#include <string>

#include <boost/pfr/core.hpp>
#include "model/communication_log.h"
#include "model/graph.h"
#include "model/memory_map.h"
#include "model/operator_calls.h"
#include "model/profile.h"
#include "model/topology.h"
#include "model/traffic.h"

// What an exported trace holds besides its events, for the writer and the reader (docs/reference/export.md). Each list
// goes into metadata events, as rows that are arrays. A row may grow at its end and a list of codes likewise; any other
// change needs a new version. A struct whose columns are not described (model/columns.h) is written member by member,
// so there a new member, or enumerator, goes last.

namespace opscope::exported {

inline constexpr int64_t kVersion = 1;
inline constexpr std::string_view kVersionKey = "opscope_trace_version";
inline constexpr std::string_view kListPrefix = "opscope.";
inline constexpr std::string_view kProfileList = "profile";  // It begins a profile.
inline constexpr const char* kWarningList = "warnings";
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

template <auto kLast>
constexpr auto codes_up_to() {
  std::array<decltype(kLast), static_cast<size_t>(kLast) + 1> all{};
  for (size_t code = 0; code < all.size(); ++code) all[code] = static_cast<decltype(kLast)>(code);
  return all;
}
constexpr auto codes(Facet /*any*/) { return codes_up_to<Facet::kMeasuredKernels>(); }
constexpr auto codes(Captured /*any*/) { return codes_up_to<Captured::kFurtherKernel>(); }
constexpr auto codes(CallPlace /*any*/) { return codes_up_to<CallPlace::kSignpost>(); }
constexpr auto codes(ProductKind /*any*/) { return codes_up_to<ProductKind::kConvolution>(); }
constexpr auto codes(OperatorCategory /*any*/) { return codes_up_to<OperatorCategory::kOther>(); }
constexpr auto codes(TensorKind /*any*/) { return codes_up_to<TensorKind::kState>(); }
constexpr auto codes(QuantEncoding /*any*/) { return codes_up_to<QuantEncoding::kOther>(); }
constexpr auto codes(NodeRole /*any*/) { return codes_up_to<NodeRole::kFreeMemory>(); }
constexpr auto codes(CallOrder /*any*/) { return codes_up_to<CallOrder::kInTurn>(); }
constexpr auto codes(CostRole /*any*/) { return codes_up_to<CostRole::kTransferWait>(); }
constexpr auto codes(BlockRole /*any*/) { return codes_up_to<BlockRole::kView>(); }
constexpr auto codes(EventKind /*any*/) { return codes_up_to<EventKind::kFreeScratch>(); }
constexpr auto codes(TensorStage /*any*/) { return codes_up_to<TensorStage::kUpdate>(); }

struct SpanReference {
  SpanId id = kNoSpan;
};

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
void fields(auto& io, auto& row) {
  using Row = std::remove_cvref_t<decltype(row)>;
  if constexpr (Described<Row>) {
    static_assert(kColumnCount<Row> == boost::pfr::tuple_size_v<Row>, "describe every member");
    for_each_column<Row>([&]<typename Column>(const Column& column) {
      if constexpr (Column::kMeasure == Measure::kInstant) {
        io.time(Column::cell(row));
      } else if constexpr (Column::kMeasure == Measure::kSpan) {
        io.span(Column::cell(row));
      } else if (column.is_exported) {
        io(Column::cell(row));
      }
    });
  } else if constexpr (requires { row.second; }) {
    io(row.first, row.second);
  } else {
    boost::pfr::for_each_field(row, [&](auto& member) { io(member); });
  }
}
void fields(auto& io, Is<Profile> auto& one) {
  io(one.rank, one.capture, one.framework, one.world_size, one.properties, one.environment, one.lacks_kernels);
  io.clock_origin(one.timeline.clock_origin);
  io(one.hardware.platform, one.hardware.devices, one.hardware.process_cpu_utilization,
     one.hardware.system_cpu_utilization, one.parallelism.sizes, one.parallelism.groups);
  io(one.counts_cycles, one.clock_mhz, one.recording_hints, one.worker);
}
void fields(auto& io, Is<SpanType> auto& one) { fields(io(one.kind, one.role), one.details); }
void fields(auto& io, Is<MetricColumn> auto& one) { io(one.name); }
void fields(auto& io, Is<SpanReference> auto& one) { io.span(one.id); }
void fields(auto& io, Is<Warning> auto& one) { io(one.code, one.count, one.message); }

// Each member is a list, so that no event grows with the whole.
void member_lists(auto& io, const std::string& name, auto& whole) {
  size_t index = 0;
  boost::pfr::for_each_field(whole, [&](auto& member) { io.member(name + "." + std::to_string(index++), member); });
}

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
    io.list("refusals." + std::to_string(index), memory[index].refusals);
  }
  io.span_list("metric_spans", metrics.span);
  io.list("metrics", metrics.columns);
  for (size_t index = 0; index < metrics.columns.size(); ++index) {
    io.list("metric." + std::to_string(index), metrics.columns[index].value);
  }
  member_lists(io, "tensor_stats", profile.tensor_stats);
  io.facet("graph", profile.graph);
  io.facet("memory_map", profile.memory_map);
  io.facet("operator_calls", profile.operator_calls);
  io.facet("traffic", profile.traffic);
  io.facet("topology", profile.topology);
  io.facet("communication_log", profile.communication_log);
  io.list("measured_kernels", profile.measured_kernels);
}

}  // namespace opscope::exported
