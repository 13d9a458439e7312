#include "views/tenstorrent/figures.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace opscope {
namespace {

Bound bound_of(const DispatchFigures& row) {
  constexpr double kSaturated = 65;
  if (row.dispatch->place == CallPlace::kHost) return Bound::kHost;
  if (row.setup->product != ProductKind::kMatmul || !row.flops_percent) return Bound::kNone;
  const bool dram = row.dram_percent >= kSaturated, flop = row.flops_percent >= kSaturated;
  return dram && flop ? Bound::kBoth : dram ? Bound::kDram : flop ? Bound::kFlop : Bound::kSlow;
}

void add_rates(DispatchFigures& row, const TensixChip* chip, std::optional<int64_t> active_experts,
               const StringPool& strings) {
  const OperatorSetup& setup = *row.setup;
  if (!(row.time > 0)) return;
  const double seconds = *row.time * 1e-9;
  std::optional<double> flops = setup.flops;
  std::optional<int64_t> bytes = setup.dram_bytes;
  if (!flops && setup.flops_per_product && active_experts) {
    const int64_t products = std::min(*active_experts, setup.input(1).matrices()) * setup.input(0).matrices();
    flops = *setup.flops_per_product * static_cast<double>(products);
    bytes = setup.matmul_dram_bytes(products);
  }
  if (bytes) row.dram_bytes_per_second = static_cast<double>(*bytes) / seconds;
  if (flops) row.flops_per_second = *flops / seconds;
  if (chip == nullptr) return;
  if (setup.is_dram_sharded) row.cores = chip->dram_readers;
  if (row.dram_bytes_per_second)
    row.dram_percent = 100 * *row.dram_bytes_per_second / (chip->dram_gigabytes_per_second * 1e9);
  const std::optional<int64_t> cores = setup.product == ProductKind::kConvolution ? row.available_cores : row.cores;
  const std::optional<double> core_peak = chip->core_flops_per_second(strings[setup.fidelity]);
  if (row.flops_per_second && core_peak && cores > 0)
    row.flops_percent = 100 * *row.flops_per_second / (*core_peak * *cores);
}

}  // namespace

std::string_view bound_name(Bound bound) {
  static constexpr std::array<std::string_view, 6> kNames = {"", "HOST", "DRAM", "FLOP", "BOTH", "SLOW"};
  return kNames.at(static_cast<size_t>(bound));
}

const TensixChip* chip_of(const OperatorCalls& log, std::string_view architecture) {
  const TensixChip *own = tensix_chip(log.architecture), *given = tensix_chip(architecture);
  // A recorded architecture may still be narrowed down to one of its boards.
  const bool contradicts =
      log.architecture_is_recorded && own != nullptr && given != nullptr && own->grid.data() != given->grid.data();
  return given == nullptr || contradicts ? own : given;
}

std::vector<DispatchFigures> figures_of(const Profile& profile, const std::vector<const OperatorCall*>& dispatches,
                                        const FigureOptions& options) {
  const OperatorCalls& log = *profile.operator_calls;
  const TensixChip* chip = chip_of(log, options.architecture);
  if (options.active_experts.value_or(1) < 1) throw Error("--active-experts takes a number above 0");
  std::vector<MergedCall> merged;
  if (options.merges_devices) {
    merged = merge_devices(log, dispatches);
  } else {
    for (const OperatorCall* one : dispatches) merged.push_back({one, one->time});
  }
  std::vector<DispatchFigures> rows;
  bool follows_work = false;
  for (const MergedCall& one : merged) {
    const OperatorCall& dispatch = *one.dispatch;
    if (dispatch.id < options.ids.first || dispatch.id > options.ids.second) continue;
    DispatchFigures row{.dispatch = &dispatch,
                        .setup = &log.setup_of(dispatch),
                        .gap = follows_work ? dispatch.gap : std::nullopt,
                        .cores = dispatch.cores,
                        .available_cores = dispatch.available_cores.value_or(
                            log.worker_cores.value_or(chip != nullptr ? chip->worker_cores : 0))};
    follows_work |= dispatch.place != CallPlace::kSignpost;
    if (dispatch.place == CallPlace::kDevice) row.time = one.time;
    add_rates(row, chip, options.active_experts, profile.strings);
    row.bound = bound_of(row);
    if (options.keeps_host || dispatch.place != CallPlace::kHost) rows.push_back(row);
  }
  return rows;
}

std::string precision_text(const OperatorSetup& setup, const StringPool& strings) {
  const std::string_view left = tensix_type(strings[setup.input(0).dtype]).short_name,
                         right = tensix_type(strings[setup.input(1).dtype]).short_name,
                         out = tensix_type(strings[setup.output(0).dtype]).short_name;
  if (setup.product != ProductKind::kNone)
    return std::string(trim(fmt::format("{} {} x {} => {}", strings[setup.fidelity], left, right, out)));
  return std::string(
      trim(fmt::format("{}{}{}{}{}", left, right.empty() ? "" : ", ", right, out.empty() ? "" : " => ", out)));
}

}  // namespace opscope
