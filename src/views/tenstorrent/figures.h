#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <algorithm>
#include "catalog/tensix.h"
#include "model/operator_calls.h"
#include "model/profile.h"

namespace opscope {

enum class Bound : uint8_t { kNone, kHost, kDram, kFlop, kBoth, kSlow };
std::string_view bound_name(Bound bound);

// A gap above this is the host's doing.
inline constexpr Nanos kLongGap = 6500;

// One row of the performance table.
struct DispatchFigures {
  const OperatorCall* dispatch = nullptr;
  const OperatorSetup* setup = nullptr;
  std::optional<double> time;  // Null for what did not run on a device.
  std::optional<Nanos> gap;
  std::optional<int64_t> cores;
  int64_t available_cores = 0;
  std::optional<double> dram_bytes_per_second;
  std::optional<double> dram_percent;
  std::optional<double> flops_per_second;
  std::optional<double> flops_percent;
  Bound bound = Bound::kNone;

  // A negative gap means that the operation began while the one before it ran, on another sub-device.
  double busy_time() const {
    if (dispatch->is_suspect) return 0;
    return std::max(0.0, time.value_or(0) + static_cast<double>(std::min<Nanos>(gap.value_or(0), 0)));
  }
  Nanos idle_time() const { return dispatch->is_suspect ? 0 : std::max<Nanos>(gap.value_or(0), 0); }
  double elapsed_time() const { return busy_time() + static_cast<double>(idle_time()); }
};

struct FigureOptions {
  std::string_view architecture;  // In place of one that the file does not record.
  bool merges_devices = true;
  bool keeps_host = true;
  std::pair<int64_t, int64_t> ids = {0, INT64_MAX};
  std::optional<int64_t> active_experts;  // For each batch of a sparse matmul that does not record their number.
};

// Null for an architecture that is not in the device table.
const TensixChip* chip_of(const OperatorCalls& log, std::string_view architecture);

// The first operation has no gap.
std::vector<DispatchFigures> figures_of(const Profile& profile, const std::vector<const OperatorCall*>& dispatches,
                                        const FigureOptions& options);

// "HiFi2 BF16 x BFP8 => BF16"
std::string precision_text(const OperatorSetup& setup, const StringPool& strings);

}  // namespace opscope
