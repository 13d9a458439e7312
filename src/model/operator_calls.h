#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/timeline.h"

namespace opscope {

enum class CallPlace : uint8_t {
  kDevice,
  kHost,      // An operation that fell back to the host.
  kSignpost,  // A marker that the user's code set.
};

enum class ProductKind : uint8_t { kNone, kMatmul, kConvolution };

enum class OperatorCategory : uint8_t { kCompute, kDataMovement, kTensorManipulation, kHost, kOther };

// What a piece of work is for.
enum class CostRole : uint8_t {
  kCompute,
  kSpill,         // Moves a tensor out of the chip's own memory, or back, because it does not fit.
  kConversion,    // Changes a tensor's layout, type or scale, or copies it between devices.
  kFallback,      // Runs on the CPU, in a model of which other parts are delegated.
  kTransferWait,  // Waits for data that is on its way.
};

// Bytes moved, off and on the chip.
struct MemoryTraffic {
  int64_t dram_read = 0;
  int64_t dram_write = 0;
  int64_t local_read = 0;
  int64_t local_write = 0;
};

struct PlacedTensor {
  std::vector<int64_t> shape;          // As stored, with padding. Empty where there is no such tensor.
  std::vector<int64_t> logical_shape;  // Empty where it was not recorded.
  StringId layout{};
  StringId dtype{};
  StringId memory{};     // In the source's words.
  StringId placement{};  // "dram_interleaved", "height_sharded"
  bool in_dram = false;
  std::optional<int64_t> bytes;

  // The product of its batch sizes; at least 1.
  int64_t matrices() const;
};

// What an operation was asked to do. These repeat heavily, so each distinct one is kept once.
struct OperatorSetup {
  StringId name{};
  StringId label{};  // The name, with the sizes that tell its calls apart.
  ProductKind product = ProductKind::kNone;
  OperatorCategory category = OperatorCategory::kOther;
  bool waits_for_peers = false;  // A collective: the devices that came early are the slow ones.
  StringId attributes{};
  StringId fidelity{};  // How many passes a multiplication takes: "LoFi", "HiFi2".
  std::vector<PlacedTensor> inputs;
  std::vector<PlacedTensor> outputs;
  std::optional<double> flops;
  std::optional<int64_t> dram_bytes;
  // How a matmul was divided.
  bool is_dram_sharded = false;
  std::optional<int64_t> inner_block;
  std::optional<int64_t> subblock_height;
  std::optional<int64_t> subblock_width;
  // Set for a sparse matmul, which runs only some of its products. Where their number is not recorded, `flops` and
  // `dram_bytes` are null.
  std::optional<double> flops_per_product;

  // A tensor without a shape where there is none.
  const PlacedTensor& input(size_t index) const;
  const PlacedTensor& output(size_t index) const;
  // What a matmul moves in DRAM; a sparse one only for that many products. Null if it has no tensor there.
  std::optional<int64_t> matmul_dram_bytes(std::optional<int64_t> products) const;
};

// The processors of a core, which run at the same time.
inline constexpr std::array<std::string_view, 6> kCoreProcessors = {"BRISC",  "NCRISC", "TRISC0",
                                                                    "TRISC1", "TRISC2", "ERISC"};

// One call of an operator on one device or unit, or a signpost. A source records any subset of the figures.
struct OperatorCall {
  int64_t id = kUnknown;  // Its row as a spreadsheet numbers it, so the first is 2.
  CallPlace place = CallPlace::kDevice;
  StringId op{};  // In the model.
  StringId op_type{};
  StringId kernel{};  // What a compiler made of it.
  StringId unit{};    // The thread or the backend that ran it.
  uint32_t setup = 0;
  SpanId span = kNoSpan;       // Where it ran.
  SpanId host_span = kNoSpan;  // What sent it there. Replayed operations have none.
  int64_t calls = 1;           // More in a profiler's own sum.
  std::optional<int64_t> device;
  std::optional<int64_t> sub_device;
  std::optional<int64_t> call;  // The runtime's own count, which its other files use too.
  std::optional<int64_t> cores;
  std::optional<int64_t> available_cores;
  std::optional<Nanos> host_start;
  std::optional<Nanos> host_time;
  std::optional<Nanos> time;
  std::optional<int64_t> cycles;  // The time as it was recorded, once a clock has converted it.
  std::optional<Nanos> gap;
  std::optional<Nanos> ideal_time;
  std::optional<int64_t> dominant;  // The part of the elapsed cycles that is put down to it.
  std::optional<MemoryTraffic> traffic;
  std::array<std::optional<Nanos>, kCoreProcessors.size()> processor_time;
  StringId program_hash{};
  std::optional<bool> program_was_cached;
  bool is_replayed = false;  // From a captured trace, so its host times are those of the capture.
  bool is_suspect = false;   // Its time and gap are those of a corrupt capture.
  bool uses_matrix_unit = false;
  CostRole role = CostRole::kCompute;

  // Its time in the unit in which it was recorded.
  int64_t work() const { return cycles.value_or(time.value_or(0)); }
};
template <>
inline constexpr auto kColumns<OperatorCall> = std::tuple{
    ColumnOf<&OperatorCall::id, Measure::kId>{"source_row", "Of the profiler's table"},
    ColumnOf<&OperatorCall::place>{"place", "device, host or signpost"},
    ColumnOf<&OperatorCall::setup>{},
    ColumnOf<&OperatorCall::span, Measure::kSpan>{"span_id"},
    ColumnOf<&OperatorCall::host_span, Measure::kSpan>{"host_span_id"},
    ColumnOf<&OperatorCall::device, Measure::kId>{"device"},
    ColumnOf<&OperatorCall::sub_device, Measure::kId>{"sub_device"},
    ColumnOf<&OperatorCall::call, Measure::kId>{"call", "The runtime's own count"},
    ColumnOf<&OperatorCall::cores>{"cores"},
    ColumnOf<&OperatorCall::available_cores>{"available_cores"},
    ColumnOf<&OperatorCall::host_start>{},
    ColumnOf<&OperatorCall::host_time, Measure::kDuration>{"host_time_ns"},
    ColumnOf<&OperatorCall::time, Measure::kDuration>{"time_ns"},
    ColumnOf<&OperatorCall::gap, Measure::kDuration>{"gap_ns", "Since the call before it on its device"},
    ColumnOf<&OperatorCall::ideal_time, Measure::kDuration>{"ideal_ns", "By the vendor's model"},
    ColumnOf<&OperatorCall::processor_time, Measure::kDuration>{},
    ColumnOf<&OperatorCall::program_hash>{"program_hash"},
    ColumnOf<&OperatorCall::program_was_cached>{},
    ColumnOf<&OperatorCall::is_replayed>{"is_replayed"},
    ColumnOf<&OperatorCall::is_suspect>{},
    ColumnOf<&OperatorCall::op>{"op"},
    ColumnOf<&OperatorCall::op_type>{"op_type"},
    ColumnOf<&OperatorCall::kernel>{"kernel"},
    ColumnOf<&OperatorCall::unit>{"unit", "The thread or backend that ran it"},
    ColumnOf<&OperatorCall::calls>{},
    ColumnOf<&OperatorCall::cycles>{},
    ColumnOf<&OperatorCall::dominant, Measure::kCycles>{"dominant_cycles"},
    ColumnOf<&OperatorCall::traffic>{},
    ColumnOf<&OperatorCall::uses_matrix_unit>{},
    ColumnOf<&OperatorCall::role>{"role", "compute, spill, conversion, fallback or transfer_wait"},
};

// A time that the runtime measured around the work. They nest, so they never add up.
struct RuntimePhase {
  std::optional<int64_t> step;
  StringId name{};
  std::optional<double> microseconds;
  std::optional<int64_t> cycles;
};

// How the calls of a table share the time.
enum class CallOrder : uint8_t {
  kQueued,      // A host sent them to its devices' queues.
  kSideBySide,  // They are a compiled graph's pieces, on units that run at the same time.
  kInTurn,      // A runtime ran each on one of its backends, the CPU among them.
};

// The calls that a profiler lists one by one. Their spans have the shapes and FLOPs, as those of any source do. Exports
// hold these members in this order.
struct OperatorCalls {
  std::vector<OperatorSetup> setups;  // Only of queued calls.
  std::vector<OperatorCall> calls;    // By id, where they have one.
  std::string architecture;           // "wormhole", "blackhole"
  bool architecture_is_recorded = false;
  std::optional<int64_t> worker_cores;  // Of a chip, where recorded.
  CallOrder order = CallOrder::kQueued;
  bool in_cycles = false;      // As recorded. The sums below stay so, whatever the clock.
  bool may_be_cycles = false;  // The source does not state its unit, so a clock that the user gives applies.

  // The profiler's own sums, for a file without single calls.
  std::vector<OperatorCall> stated_operators;
  std::vector<OperatorCall> stated_kernels;
  std::vector<OperatorCall> stated_units;

  std::optional<int64_t> elapsed;  // First start to last end, where starts are recorded.
  std::optional<int64_t> busy;     // The union of all work.
  std::optional<int64_t> peak_local_bytes;
  std::vector<RuntimePhase> phases;

  const OperatorSetup& setup_of(const OperatorCall& call) const { return setups[call.setup]; }
};

// One operation over all the devices that ran it.
struct MergedCall {
  const OperatorCall* dispatch = nullptr;  // The slowest; of a collective, that of the lowest device.
  std::optional<double> time;              // That one's; of a collective, the mean.
  std::vector<const OperatorCall*> parts;  // By device.
};

// Takes each device's operations in the given order, and joins those that are next on their devices and have one name.
// Host operations and signposts pass through. The result is by id.
std::vector<MergedCall> merge_devices(const OperatorCalls& log, const std::vector<const OperatorCall*>& dispatches);

// The device time of each name, with every operation counted once for all devices. Empty with fewer than two devices.
std::map<StringId, double> merged_times(const OperatorCalls& log, const std::function<bool(SpanId)>& counts);

// By the host's clock, unless `as_recorded`.
std::vector<const OperatorCall*> ordered_calls(const OperatorCalls& log, bool as_recorded);
// By the host's clock, unless some were replayed: that clock does not tell their order.
std::vector<const OperatorCall*> ordered_calls(const OperatorCalls& log);

std::string_view category_name(OperatorCategory category);

}  // namespace opscope
