#include "analysis/cost/other_device.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>

#include "analysis/cost/calls.h"

namespace opscope {
namespace {

// A device without the type multiplies in the nearest that it has.
std::optional<double> rate_for(const DevicePeaks& peaks, std::string_view type) {
  if (const std::optional<double> rate = peaks.flops_per_second(type)) return rate;
  return peaks.flops_per_second(type == "tf32" || type == "float64" ? "float32" : "float16");
}

struct Shift {
  double ratio = 1;      // Of the two rooflines' times.
  double explained = 1;  // The share of its time that the first roofline explains.
};

}  // namespace

MovedKernels move_kernels(const Scope& scope, const DevicePeaks& from, const DevicePeaks& to) {
  constexpr double kStartingCost = 2000, kLibrarySpread = 4.0 / 3, kUsuallyExplained = 0.5;
  const Spans& spans = scope.spans();
  const auto seconds_on = [](const DevicePeaks& peaks, const Workload& workload) {
    return std::max(workload.cost.flops / rate_for(peaks, workload.type).value_or(HUGE_VAL),
                    workload.cost.bytes / peaks.bytes_per_second.value_or(HUGE_VAL));
  };
  const TimedCalls timed = find_timed_calls(scope, std::nullopt);
  absl::flat_hash_map<SpanId, Shift> shifts;
  for (const TimedCall& call : timed.calls) {
    if (!call.workload || call.time == 0) continue;
    const double before = seconds_on(from, timed.workloads[*call.workload]),
                 after = seconds_on(to, timed.workloads[*call.workload]);
    if (before > 0 && after > 0) shifts[call.span] = {after / before, std::min(1e9 * before / call.time, 1.0)};
  }

  const double by_memory =
      from.bytes_per_second && to.bytes_per_second ? *from.bytes_per_second / *to.bytes_per_second : 1;
  MovedKernels moved;
  for (const SpanId id : scope.device_work()) {
    const auto time = static_cast<double>(spans.duration[id]);
    if (spans.kind[id] != SpanKind::kCompute || time == 0) continue;
    SpanId call = shifts.contains(id) ? id : spans.cause[id];
    while (call != kNoSpan && !shifts.contains(call)) call = spans.parent[call];
    const SpanClass& work = scope.profile().class_of(id);
    const std::optional<double> before = rate_for(from, work.data_type), after = rate_for(to, work.data_type);
    // A product of unknown shape may be bound by either.
    const double by_arithmetic = is_matrix_family(work.family) && before && after ? *before / *after : by_memory;
    const Shift shift = call != kNoSpan ? shifts[call] : Shift{std::sqrt(by_arithmetic * by_memory), kUsuallyExplained};

    const double moving = work.family == Family::kWait ? 0 : std::max(1 - kStartingCost / time, 0.0);
    const double likely = 1 + moving * (shift.ratio - 1),
                 cautious = 1 + std::min(moving, shift.explained) * (shift.ratio - 1);
    const double spread = from.name == to.name ? 1 : kLibrarySpread;
    moved.kernels.push_back({id, likely, std::min(likely, cautious) / spread, std::max(likely, cautious) * spread});
    moved.time += spans.duration[id];
    moved.modelled += call != kNoSpan ? spans.duration[id] : 0;
  }
  return moved;
}

}  // namespace opscope
