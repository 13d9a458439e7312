#include "views/time/roofline_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace opscope {
namespace {

Value per_second(double amount, Nanos time) {
  return time > 0 ? Value(amount * 1e9 / static_cast<double>(time)) : Value();
}

// Counts stay integers while they fit.
Value whole(double count) { return count < 9e18 ? Value(std::llround(count)) : Value(count); }

Value share_of_peak(double amount, Nanos time, std::optional<double> peak) {
  return peak ? utilisation_of(amount * 1e9 / *peak, static_cast<double>(time)) : Value();
}

// The work of several calls, and the time that it would take at the roof.
struct Work {
  int64_t calls = 0;
  Nanos time = 0;
  double flops = 0;
  double bytes = 0;
  std::optional<double> least_seconds = 0;

  void add(const WorkloadSum& sum) {
    const double own_flops = sum.workload.cost.flops * static_cast<double>(sum.calls);
    const double own_bytes = sum.workload.cost.bytes * static_cast<double>(sum.calls);
    const std::optional<double> least = sum.roof.least_seconds(own_flops, own_bytes);
    *this = {calls + sum.calls, time + sum.time, flops + own_flops, bytes + own_bytes,
             least && least_seconds ? std::optional(*least + *least_seconds) : std::nullopt};
  }
  Value of_roof() const {
    return least_seconds ? utilisation_of(*least_seconds * 1e9, static_cast<double>(time)) : Value();
  }
  Value headroom() const {
    return of_roof().is_null() ? Value() : whole(static_cast<double>(time) - *least_seconds * 1e9);
  }
};

Value bound_of(const WorkloadSum& sum) {
  const Cost& cost = sum.workload.cost;
  const std::optional<double> least = sum.roof.least_seconds(cost.flops, cost.bytes);
  if (!least) return {};
  return sum.roof.least_seconds(0, cost.bytes) < least ? "compute" : "memory";
}

// A roof is drawn as a close row of points, which every renderer of scatter charts can do.
void add_roof_points(Table& table, const std::string& name, double flops_per_second, double bytes_per_second,
                     std::pair<double, double> intensities) {
  constexpr int kPoints = 120;
  const double ridge = flops_per_second / bytes_per_second;
  const double least = std::min(intensities.first, ridge) / 2, most = std::max(intensities.second, ridge) * 2;
  for (int point = 0; point <= kPoints; ++point) {
    const double intensity = least * std::pow(most / least, static_cast<double>(point) / kPoints);
    table.add_row({name, name, intensity, std::min(flops_per_second, intensity * bytes_per_second), Value(), Value()});
  }
}

}  // namespace

bool exceeds_peak(const WorkloadSum& sum) {
  Work work;
  work.add(sum);
  const auto is_over = [&](double amount, std::optional<double> peak) {
    return peak && amount * 1e9 / *peak > work.time;
  };
  return is_over(work.flops, sum.roof.flops_per_second) || is_over(work.bytes, sum.roof.bytes_per_second);
}

Nanos compute_time(const RooflineTotals& totals) {
  Nanos time = 0;
  for (const auto& entry : totals.workloads) time += entry.second.time;
  for (const auto& entry : totals.unmodelled) time += entry.second;
  return time;
}

std::optional<double> flops_utilization(std::span<const StepUse> steps) {
  double used = 0, available = 0;
  for (const StepUse& step : steps) {
    if (!step.seconds_at_peak) return std::nullopt;
    used += *step.seconds_at_peak * 1e9;
    available += static_cast<double>(step.time) * static_cast<double>(step.devices);
  }
  return used > 0 && used <= available ? std::optional(100 * used / available) : std::nullopt;
}

Table roofline_table(const RooflineTotals& totals) {
  Table table{.name = "roofline",
              .title = "Operators against the roof",
              .columns = {{"name", Unit::kSymbol, "Operator", kSpanName},
                          {"kind", Unit::kText, "Kind", kDetail},
                          {"shapes", Unit::kText, "Input shapes"},
                          {"dtype", Unit::kText, "Type", kOptional},
                          {"calls", Unit::kCount, "Calls", kAdditive},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"flops", Unit::kFlops, "FLOPs", kAdditive | kDetail},
                          {"bytes", Unit::kBytes, "Bytes", kAdditive | kDetail},
                          {"intensity", Unit::kNumber, "FLOP/byte", kDetail},
                          {"flops_per_second", Unit::kFlopsPerSecond, "Compute"},
                          {"bytes_per_second", Unit::kBytesPerSecond, "Memory", kOptional},
                          {"flops_utilization", Unit::kPercent, "Of peak FLOP/s", kDetail},
                          {"bandwidth_utilization", Unit::kPercent, "Of peak bandwidth", kDetail},
                          {"bound", Unit::kText, "Bound"},
                          {"roof_utilization", Unit::kPercent, "Of roof"},
                          {"headroom_ns", Unit::kNanos, "Headroom", kAdditive | kDetail},
                          {"device", Unit::kText, "Device", kDetail},
                          {"estimated", Unit::kBoolean, "Estimated", kDetail}},
              .note = "Of roof is the least time that the peaks allow, over the time taken.",
              .text_rows = 15};
  for (const auto& entry : totals.workloads) {
    const WorkloadSum& sum = entry.second;
    const Workload& workload = sum.workload;
    Work work;
    work.add(sum);
    table.add_row({workload.name, kind_name(workload.kind), workload.shapes, workload.type, work.calls, work.time,
                   whole(work.flops), whole(work.bytes), work.bytes > 0 ? Value(work.flops / work.bytes) : Value(),
                   per_second(work.flops, work.time), per_second(work.bytes, work.time),
                   share_of_peak(work.flops, work.time, sum.roof.flops_per_second),
                   share_of_peak(work.bytes, work.time, sum.roof.bytes_per_second), bound_of(sum), work.of_roof(),
                   work.headroom(), sum.roof.device, workload.cost.estimated});
  }
  table.sort({descending("time_ns")});
  return table;
}

Table roofline_kinds_table(const RooflineTotals& totals) {
  Table table{.name = "roofline_kinds",
              .title = "By kind of work",
              .columns = {{"kind", Unit::kText, "Kind"},
                          {"calls", Unit::kCount, "Calls"},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"share", Unit::kPercent, "Share", kAdditive},
                          {"flops", Unit::kFlops, "FLOPs", kOptional},
                          {"bytes", Unit::kBytes, "Bytes", kOptional},
                          {"flops_per_second", Unit::kFlopsPerSecond, "Compute"},
                          {"bytes_per_second", Unit::kBytesPerSecond, "Memory"},
                          {"roof_utilization", Unit::kPercent, "Of roof"},
                          {"headroom_ns", Unit::kNanos, "Headroom", kOptional}}};
  std::map<WorkKind, Work> kinds;
  for (const auto& entry : totals.workloads) kinds[entry.second.workload.kind].add(entry.second);
  const Nanos total = compute_time(totals);
  Nanos rest = total;
  for (const auto& [kind, work] : kinds) {
    rest -= work.time;
    table.add_row({kind_name(kind), work.calls, work.time, percent_of(work.time, total), whole(work.flops),
                   whole(work.bytes), per_second(work.flops, work.time), per_second(work.bytes, work.time),
                   work.of_roof(), work.headroom()});
  }
  table.sort({descending("time_ns")});
  if (rest > 0) table.add_row({"not modelled", {}, rest, percent_of(rest, total), {}, {}, {}, {}, {}, {}});
  return table;
}

Table roofline_steps_table(const RooflineTotals& totals) {
  const bool captures = std::ranges::any_of(totals.steps, [](const StepUse& step) { return step.capture > 0; });
  Table table{.name = "flops_steps",
              .title = "Model FLOPs utilisation by step",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"capture", Unit::kId, "Capture", captures ? 0U : kDetail},
                          {"step", Unit::kId, "Step", kTimelineStep},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"flops", Unit::kFlops, "FLOPs", kAdditive},
                          {"flops_per_second", Unit::kFlopsPerSecond, "Rate"},
                          {"flops_utilization", Unit::kPercent, "Utilisation"},
                          {"modelled_share", Unit::kPercent, "Modelled"}},
              .note =
                  "Counts matrix multiplies, convolutions and attention. Modelled is the share of the step's compute "
                  "time whose FLOPs are known; the less it is, the more the utilisation may be understated.",
              .text_rows = 12};
  for (const StepUse& step : totals.steps) {
    const bool known = step.modelled_time > 0;
    table.add_row({step.rank, step.capture, step.step, step.time, known ? whole(step.flops) : Value(),
                   known ? per_second(step.flops, step.time) : Value(), flops_utilization({&step, 1}),
                   percent_of(step.modelled_time, step.compute_time)});
  }
  return table;
}

Table roofline_unmodelled_table(const RooflineTotals& totals) {
  Table table{.name = "roofline_unmodelled",
              .title = "Not modelled",
              .columns = {{"name", Unit::kSymbol, "Operator or kernel", kSpanName},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"share", Unit::kPercent, "Share", kAdditive}},
              .text_rows = 5};
  const Nanos total = compute_time(totals);
  for (const auto& [name, time] : totals.unmodelled) table.add_row({name, time, percent_of(time, total)});
  table.sort({descending("time_ns")});
  return table;
}

Table roofline_plot_table(const RooflineTotals& totals) {
  constexpr size_t kMostPoints = 500;
  Table table{.name = "roofline_plot",
              .title = "Points of the roofline plot",
              .columns = {{"series", Unit::kText, "Series"},
                          {"name", Unit::kText, "Operator"},
                          {"intensity", Unit::kNumber, "FLOP per byte"},
                          {"flops_per_second", Unit::kFlopsPerSecond, "FLOP/s"},
                          {"operator", Unit::kSymbol, "Name", kDetail},
                          {"shapes", Unit::kText, "Shapes", kDetail}},
              .note = "The 500 rows that took longest, and points along each roof.",
              .text_rows = 0};
  std::vector<const WorkloadSum*> sums;
  for (const auto& entry : totals.workloads) {
    const Cost& cost = entry.second.workload.cost;
    if (cost.flops > 0 && cost.bytes > 0 && entry.second.time > 0) sums.push_back(&entry.second);
  }
  std::ranges::stable_sort(sums, std::greater<>(), &WorkloadSum::time);
  sums.resize(std::min(sums.size(), kMostPoints));
  std::pair<double, double> intensities = {INFINITY, 0};
  std::map<std::pair<double, double>, std::string> roofs;
  for (const WorkloadSum* sum : sums) {
    const Workload& workload = sum->workload;
    const Roof& roof = sum->roof;
    const double intensity = workload.cost.flops / workload.cost.bytes;
    intensities = {std::min(intensities.first, intensity), std::max(intensities.second, intensity)};
    table.add_row({kind_name(workload.kind), fmt::format("{} ({})", workload.name, workload.shapes), intensity,
                   per_second(workload.cost.flops * static_cast<double>(sum->calls), sum->time), workload.name,
                   workload.shapes});
    if (!roof.flops_per_second || !roof.bytes_per_second) continue;
    // Element-wise work lies under the slope, which all roofs of a device share.
    if (workload.kind == WorkKind::kElementwise && !roofs.empty()) continue;
    roofs.try_emplace({*roof.flops_per_second, *roof.bytes_per_second},
                      fmt::format("Roof of {}, {}", roof.device,
                                  workload.kind == WorkKind::kElementwise ? std::string("float32") : workload.type));
  }
  for (const auto& [peaks, name] : roofs) add_roof_points(table, name, peaks.first, peaks.second, intensities);
  return table;
}

}  // namespace opscope
