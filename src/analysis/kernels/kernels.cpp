#include "analysis/kernels/kernels.h"

#include <algorithm>

#include "analysis/common/visit.h"

namespace opscope {
namespace {

Report analyse_kernels(const Request& request) {
  KernelTotals totals;
  reduce_profiles(
      request, request.run(), [](const Scope& scope) { return KernelTotals(scope); },
      [&](const KernelTotals& digest) { totals.merge(digest); });
  return {.charts = {top_kernels_chart()}, .tables = {totals.table()}};
}

}  // namespace

void KernelTotals::Sum::add(const Sum& other) {
  kind = other.kind;
  calls += other.calls;
  time += other.time;
  shortest = std::min(shortest, other.shortest);
  longest = std::max(longest, other.longest);
}

KernelTotals::KernelTotals(const Scope& scope) {
  const Spans& spans = scope.spans();
  const StringPool& strings = scope.profile().strings;
  std::vector<Sum*> sums(strings.size());
  for (const SpanId id : scope.device_work()) {
    Sum*& sum = sums[index_of(spans.name[id])];
    if (sum == nullptr) sum = &by_name_[std::string(strings[spans.name[id]])];
    sum->add({spans.kind[id], 1, spans.duration[id], spans.duration[id], spans.duration[id]});
  }
}

void KernelTotals::merge(const KernelTotals& other) {
  for (const auto& [name, sum] : other.by_name_) by_name_[name].add(sum);
}

Table KernelTotals::table() const {
  Table table{.name = "kernels",
              .title = "Kernels",
              .columns = {{"name", Unit::kSymbol, "Kernel", kSpanName},
                          {"calls", Unit::kCount, "Calls", kAdditive},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"share", Unit::kPercent, "Share", kAdditive},
                          {"mean_ns", Unit::kNanos, "Mean", kOptional},
                          {"min_ns", Unit::kNanos, "Min", kDetail},
                          {"max_ns", Unit::kNanos, "Max", kOptional},
                          {"kind", Unit::kText, "Kind", kDetail}}};
  Nanos total = 0;
  for (const auto& [name, sum] : by_name_) total += sum.time;
  for (const auto& [name, sum] : by_name_) {
    table.add_row({name, sum.calls, sum.time, percent_of(sum.time, total), rounded_mean(sum.time, sum.calls),
                   sum.shortest, sum.longest, kind_name(sum.kind)});
  }
  table.sort({descending("time_ns"), ascending("name")});
  return table;
}

Chart top_kernels_chart() {
  return {.title = "Top kernels", .table = "kernels", .x = "name", .y = {"time_ns"}, .view = "kernels", .limit = 10};
}

View kernels_view() {
  return {.name = "kernels",
          .title = "Kernels",
          .description = "Device work by name, largest first",
          .needs = {Facet::kDeviceWork},
          .analyse = analyse_kernels};
}

}  // namespace opscope
