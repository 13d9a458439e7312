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

enum class DispatchKind : uint8_t {
  kDevice,
  kHost,      // An operation that fell back to the host.
  kSignpost,  // A marker that the user's code set.
};

enum class DispatchWork : uint8_t { kOther, kMatmul, kConvolution };

enum class DispatchCategory : uint8_t { kCompute, kDataMovement, kTensorManipulation, kHost, kOther };

struct DispatchTensor {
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
struct DispatchSetup {
  StringId name{};
  StringId label{};  // The name, with the sizes that tell its calls apart.
  DispatchWork work = DispatchWork::kOther;
  DispatchCategory category = DispatchCategory::kOther;
  bool waits_for_peers = false;  // A collective: the devices that came early are the slow ones.
  StringId attributes{};
  StringId fidelity{};  // How many passes a multiplication takes: "LoFi", "HiFi2".
  std::vector<DispatchTensor> inputs;
  std::vector<DispatchTensor> outputs;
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
  const DispatchTensor& input(size_t index) const;
  const DispatchTensor& output(size_t index) const;
  // What a matmul moves in DRAM; a sparse one only for that many products. Null if it has no tensor there.
  std::optional<int64_t> matmul_dram_bytes(std::optional<int64_t> products) const;
};

// The processors of a core, which run at the same time.
inline constexpr std::array<std::string_view, 6> kCoreProcessors = {"BRISC",  "NCRISC", "TRISC0",
                                                                    "TRISC1", "TRISC2", "ERISC"};

// One operation on one device, or a signpost.
struct Dispatch {
  int64_t id = 0;  // Its row as a spreadsheet numbers it, so the first is 2.
  DispatchKind kind = DispatchKind::kDevice;
  uint32_t setup = 0;
  SpanId span = kNoSpan;       // The device work.
  SpanId host_span = kNoSpan;  // Replayed operations have none.
  std::optional<int64_t> device;
  std::optional<int64_t> sub_device;
  std::optional<int64_t> call;  // The runtime's own count, which its other files use too.
  std::optional<int64_t> cores;
  std::optional<int64_t> available_cores;
  std::optional<Nanos> host_start;
  std::optional<Nanos> host_time;
  std::optional<Nanos> time;
  std::optional<Nanos> gap;         // Since the operation before it on its device.
  std::optional<Nanos> ideal_time;  // By the vendor's model.
  std::array<std::optional<Nanos>, kCoreProcessors.size()> processor_time;
  StringId program_hash{};
  std::optional<bool> program_was_cached;
  bool is_replayed = false;  // From a captured trace, so its host times are those of the capture.
  bool is_suspect = false;   // Its time and gap are those of a corrupt capture.
};

// The operations that a runtime sent to its devices, as its profiler tabulated them.
struct DispatchLog {
  std::vector<DispatchSetup> setups;
  std::vector<Dispatch> dispatches;  // By id.
  std::string architecture;          // "wormhole", "blackhole"
  bool architecture_is_recorded = false;
  std::optional<int64_t> worker_cores;  // Of a chip, where recorded.

  const DispatchSetup& setup_of(const Dispatch& dispatch) const { return setups[dispatch.setup]; }
};

// One operation over all the devices that ran it.
struct MergedDispatch {
  const Dispatch* dispatch = nullptr;  // The slowest; of a collective, that of the lowest device.
  std::optional<double> time;          // That one's; of a collective, the mean.
  std::vector<const Dispatch*> parts;  // By device.
};

// Takes each device's operations in the given order, and joins those that are next on their devices and have one name.
// Host operations and signposts pass through. The result is by id.
std::vector<MergedDispatch> merge_devices(const DispatchLog& log, const std::vector<const Dispatch*>& dispatches);

// The device time of each name, with every operation counted once for all devices. Empty with fewer than two devices.
std::map<StringId, double> merged_times(const DispatchLog& log, const std::function<bool(SpanId)>& counts);

// By the host's clock, unless `as_recorded`.
std::vector<const Dispatch*> ordered_dispatches(const DispatchLog& log, bool as_recorded);
// By the host's clock, unless some were replayed: that clock does not tell their order.
std::vector<const Dispatch*> ordered_dispatches(const DispatchLog& log);

std::string_view category_name(DispatchCategory category);

}  // namespace opscope
