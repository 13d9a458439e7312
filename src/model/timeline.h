#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/intervals.h"
#include "base/string_pool.h"
#include "base/unfilled_vector.h"
#include "catalog/span_class.h"
#include "model/columns.h"
#include "model/operands.h"

namespace opscope {

// Indices into the tables of one Timeline.
using SpanId = uint32_t;
using TrackId = uint32_t;
using DetailsId = uint32_t;
using ClassId = uint16_t;  // The catalog has far fewer classes than that holds.
inline constexpr SpanId kNoSpan = UINT32_MAX;
inline constexpr DetailsId kNoDetails = 0;

enum class TrackKind : uint8_t {
  kThread,         // Operators, annotations and runtime calls of a host thread, nested.
  kFrames,         // Python frames and modules of a host thread. Annotations cross them, so they nest apart.
  kStream,         // Device work. It may overlap, and never nests.
  kStreamMarkers,  // Annotations and synchronisation shown on a stream. Not work.
  kAsync,          // Ranges that belong to no thread. They may overlap, and never nest.
  kProfiler,       // The profiler's own marks, whose times do not count towards the extent.
};

enum class SpanKind : uint8_t {
  kOperator,
  kAnnotation,  // A range named by the user or the framework.
  kStep,
  kRuntime,  // A call into the device's runtime or driver.
  kFrame,
  kModule,
  kCompute,  // This and the next two are device work.
  kCommunication,
  kMemory,  // A copy or a fill.
  kSync,    // A wait or an event on the device.
  kInstant,
  kOther,
};

// What a host span is for, where its kind does not say.
enum class SpanRole : uint8_t {
  kNone,
  kUserRange,  // An annotation that the user's own code opened, not the framework.
  // The host itself communicates, as in Gloo or a parameter server's calls. Device work has a kind for that.
  kCommunication,
  // The rest are phases inside an operator, of kind kOther. Their time counts as that operator's own.
  kInferShape,
  kCompute,
  kNodeCreation,  // Of the backward graph.
  kOtherPhase,
};

constexpr bool is_phase(SpanRole role) { return role >= SpanRole::kInferShape; }
constexpr bool is_device_work(SpanKind kind) { return kind >= SpanKind::kCompute && kind <= SpanKind::kMemory; }
std::string_view kind_name(SpanKind kind);
std::string_view kind_name(TrackKind kind);

// The ids from `first` up to, but without, `last`, for use in a range-for.
struct SpanRange {
  struct Iterator {
    SpanId id;
    SpanId operator*() const { return id; }
    void operator++() { ++id; }
    bool operator!=(Iterator other) const { return id != other.id; }
  };
  SpanId first = 0;
  SpanId last = 0;

  Iterator begin() const { return {first}; }
  Iterator end() const { return {last}; }
  size_t size() const { return last - first; }
  RowRanges in_parallel() const { return {first, last}; }
};

struct Track {
  TrackKind kind = TrackKind::kThread;
  StringId process{};  // The source's own ids. A thread's frames and a stream's markers share them with it.
  StringId thread{};
  StringId process_name{};
  StringId name{};
  std::optional<int64_t> device;  // Set for streams and their markers.
  SpanRange spans;
  uint32_t rows = 0;  // One more than the greatest depth.
};
template <>
inline constexpr auto kColumns<Track> = std::tuple{
    ColumnOf<&Track::kind>{"kind"},
    ColumnOf<&Track::process>{"process"},
    ColumnOf<&Track::thread>{"thread"},
    ColumnOf<&Track::process_name>{"process_name"},
    ColumnOf<&Track::name>{"name"},
    ColumnOf<&Track::device, Measure::kId>{"device"},
    ColumnOf<&Track::spans>{.is_exported = false},
    ColumnOf<&Track::rows>{.is_exported = false},
};

// How a kernel was launched, and how well that fills the device.
struct KernelDetails {
  StringId grid{};                   // As "[64,1,1]", or "[24]" where the device takes only a count of blocks.
  StringId block{};                  // As "[128,1,1]".
  std::optional<int64_t> registers;  // Per thread.
  std::optional<int64_t> shared_memory_bytes;  // Per block, static and dynamic.
  std::optional<double> blocks_per_sm;         // The grid's blocks over the device's multiprocessors or cores.
  std::optional<double> occupancy;             // The profiler's estimate, from 0 to 100.
  // Whether it ran on the matrix unit (tensor cores, a cube). Leave it null unless recorded: its name then decides.
  std::optional<bool> uses_tensor_cores;
  std::optional<bool> has_static_shape;  // It was compiled for these shapes alone.
  std::optional<int64_t> vector_blocks;  // Of a kernel that runs on the matrix and on the vector cores.
};
template <>
inline constexpr auto kColumns<KernelDetails> = std::tuple{
    ColumnOf<&KernelDetails::grid>{"grid"},
    ColumnOf<&KernelDetails::block>{"block"},
    ColumnOf<&KernelDetails::registers>{"registers", "For each thread"},
    ColumnOf<&KernelDetails::shared_memory_bytes, Measure::kBytes>{"shared_memory_bytes", "For each block"},
    ColumnOf<&KernelDetails::blocks_per_sm>{"blocks_per_sm"},
    ColumnOf<&KernelDetails::occupancy, Measure::kPercent>{"occupancy", "The profiler's estimate"},
    ColumnOf<&KernelDetails::uses_tensor_cores>{"uses_tensor_cores"},
    ColumnOf<&KernelDetails::has_static_shape>{"has_static_shape"},
    ColumnOf<&KernelDetails::vector_blocks>{"vector_blocks", "Of an Ascend kernel that uses both kinds of core"},
};

// How a kernel of a replayed graph is tied to an operator of the graph's capture, whose name, shapes, module and stack
// its details then hold.
enum class Captured : uint8_t { kNo, kFirstKernel, kFurtherKernel };

// What was recorded about a call besides its time. These repeat heavily, so each distinct set is kept once.
struct Details {
  StringId category{};           // The source's own word for the kind of span.
  StringId arguments{};          // A JSON object, or empty.
  StringId input_shapes{};       // As "[[32,3],[],[64]]": an entry for each input.
  StringId input_types{};        // As "float,Scalar,float".
  StringId module{};             // Where the source names the module on the operator itself.
  std::optional<int64_t> bytes;  // Moved by a copy or a fill.
  KernelDetails kernel;
  // Where the source describes the device work itself.
  StringId operator_type{};  // "MatMulV2"
  StringId output_shapes{};
  StringId output_types{};
  // Of the inputs that are no tensors, such as a stride, where they were recorded. As ";[2, 2];False".
  StringId input_values{};
  StringId call_stack{};     // Where the source puts it on the operator itself: a frame to a line, the innermost first.
  StringId input_strides{};  // As the shapes.
  // Where the source states what a call costs. The bytes are those that it moves in the device's main memory.
  std::optional<double> stated_flops;
  std::optional<double> stated_bytes;
  StringId fidelity{};    // How many passes a multiplication takes on a Tenstorrent chip: "HiFi2".
  uint32_t operands = 0;  // The texts above as values: an index into Timeline::operands.
  Captured captured = Captured::kNo;
};
template <>
inline constexpr auto kColumns<Details> = std::tuple{
    ColumnOf<&Details::category>{"category", "The profiler's own word for the kind"},
    ColumnOf<&Details::input_shapes>{"input_shapes"},
    ColumnOf<&Details::input_types>{"input_types"},
    ColumnOf<&Details::module>{},
    ColumnOf<&Details::bytes, Measure::kBytes>{"bytes", "Moved by a copy or a fill"},
    ColumnOf<&Details::kernel>{},
    ColumnOf<&Details::operator_type>{"operator_type", "The operator, where the device work names it"},
    ColumnOf<&Details::output_shapes>{"output_shapes"},
    ColumnOf<&Details::output_types>{"output_types"},
    ColumnOf<&Details::input_values>{"input_values"},
    ColumnOf<&Details::call_stack>{"call_stack"},
    ColumnOf<&Details::input_strides>{},
    ColumnOf<&Details::stated_flops>{},
    ColumnOf<&Details::stated_bytes>{},
    ColumnOf<&Details::fidelity>{},
    ColumnOf<&Details::captured>{},
    ColumnOf<&Details::arguments>{.name = "arguments", .meaning = "As recorded, in JSON", .is_exported = false},
    ColumnOf<&Details::operands>{.is_exported = false},
};

// Columns indexed by SpanId, ordered by track, then start, then longest first. So a parent precedes its children.
struct Spans {
  UnfilledVector<Nanos> start;
  UnfilledVector<Nanos> duration;
  UnfilledVector<Nanos> self_time;  // The duration that no child covers.
  UnfilledVector<StringId> name;
  UnfilledVector<SpanKind> kind;
  UnfilledVector<SpanRole> role;
  UnfilledVector<TrackId> track;
  UnfilledVector<SpanId> parent;
  UnfilledVector<uint16_t> depth;  // The row to draw it in. Spans of one track and depth never overlap.
  UnfilledVector<SpanId>
      cause;  // For device work, the host span that launched it; for a backward operator, its forward.
  UnfilledVector<DetailsId> details;
  UnfilledVector<ClassId> class_id;

  size_t size() const { return start.size(); }
  SpanRange all() const { return {0, static_cast<SpanId>(size())}; }
  Nanos end(SpanId id) const { return start[id] + duration[id]; }
  Interval interval(SpanId id) const { return {start[id], end(id)}; }
};

// An arrow between spans that is neither a launch nor a tie of backward to forward. One from device work to a
// kSync marker says what that marker waits for.
struct Flow {
  SpanId from = kNoSpan;
  SpanId to = kNoSpan;
};
template <>
inline constexpr auto kColumns<Flow> = std::tuple{
    ColumnOf<&Flow::from, Measure::kSpan>{"from_id"},
    ColumnOf<&Flow::to, Measure::kSpan>{"to_id"},
};

// A step as the profile marks it, on the host.
struct Step {
  std::optional<int64_t> number;
  Interval window;
};
template <>
inline constexpr auto kColumns<Step> = std::tuple{
    ColumnOf<&Step::window, Measure::kInstant>{},
    ColumnOf<&Step::number>{},
};

enum class Stage : uint8_t { kDataLoader, kForward, kBackward, kOptimizer, kOther };
inline constexpr size_t kStageCount = 5;

// Host time that is known to belong to a stage. Marks may overlap; analysis/time/stages.h settles that.
struct StageMark {
  Interval window;
  Stage stage = Stage::kOther;
  bool bridges_gaps = false;  // The stage goes on to the next such mark, unless another begins first.
};
template <>
inline constexpr auto kColumns<StageMark> = std::tuple{
    ColumnOf<&StageMark::window, Measure::kInstant>{"window"},
    ColumnOf<&StageMark::stage>{"stage"},
    ColumnOf<&StageMark::bridges_gaps>{},
};

struct Counter {
  StringId process{};
  StringId name{};
  std::vector<Nanos> time;  // Ascending.
  std::vector<double> value;
};
template <>
inline constexpr auto kColumns<Counter> = std::tuple{
    ColumnOf<&Counter::process>{},
    ColumnOf<&Counter::name>{},
    ColumnOf<&Counter::time, Measure::kInstant>{},
    ColumnOf<&Counter::value>{},
};

struct Timeline {
  std::vector<Track> tracks;
  Spans spans;
  std::vector<Details> details = std::vector<Details>(1);
  std::vector<SpanClass> classes = std::vector<SpanClass>(1);
  std::vector<Operands> operands = std::vector<Operands>(1);
  std::vector<Flow> flows;
  std::vector<Step> steps;             // By start.
  std::vector<StageMark> stage_marks;  // By start.
  std::vector<Counter> counters;
  Interval extent;                    // First start to last end, without instants and the profiler's own marks.
  std::optional<Nanos> clock_origin;  // Add it to a time to get Unix time.

  const Details& details_of(SpanId id) const { return details[spans.details[id]]; }
  const SpanClass& class_of(SpanId id) const { return classes[spans.class_id[id]]; }
  const Operands& operands_of(const Details& call) const { return operands[call.operands]; }
  const Track& track_of(SpanId id) const { return tracks[spans.track[id]]; }
  bool has_kind(SpanKind kind) const;
  // The spans of each track of that kind.
  std::vector<SpanRange> spans_on(TrackKind kind) const;
  // The track of another kind that has the same process and thread.
  std::optional<TrackId> twin_of(TrackId track, TrackKind kind) const;
  // The innermost span of a track that covers `time`, ends included; or kNoSpan.
  SpanId span_at(TrackId track, Nanos time) const;
  // `id` or its nearest ancestor of that kind; or kNoSpan. `id` may be kNoSpan.
  SpanId enclosing(SpanId id, SpanKind kind) const;
};

}  // namespace opscope
