#include "views/time/kernels.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <cmath>

#include <algorithm>
#include "analysis/scope/attribution.h"
#include "base/text.h"
#include "base/units.h"
#include "catalog/kernels.h"
#include "model/operator_calls.h"
#include "views/common/table_edits.h"
#include "views/common/visit.h"
#include "views/time/device_ranges.h"

namespace opscope {
namespace {

// These would crowd the summary, which shares the table.
void show_launch_figures(Table& kernels) {
  for (const std::string_view column : {"tensor_cores", "occupancy", "blocks_per_sm"}) {
    kernels.columns[kernels.column_index(column)].traits = kOptional;
  }
  hide_idle_columns(kernels);
}

Fact tensor_cores_fact(const Table& table) {
  const int64_t calls = *table.at(0, "calls").integer();
  if (calls == 0) return {"Tensor cores", "no kernel is known to use them"};
  return {"Tensor cores", fmt::format("{} of kernel time, in {} ({} of calls)",
                                      human_percent(table.at(0, "share").number().value_or(0)), counted(calls, "call"),
                                      human_percent(table.at(0, "call_share").number().value_or(0)))};
}

Family main_family(const std::map<Family, Nanos>& times) {
  return std::ranges::max_element(times, {}, [](const auto& one) { return one.second; })->first;
}

Report analyse_kernels(const Request& request) {
  const std::string_view by = request.text("by");
  const KernelGrouping grouping = by == "launch"     ? KernelGrouping::kLaunch
                                  : by == "operator" ? KernelGrouping::kOperator
                                  : by == "family"   ? KernelGrouping::kFamily
                                                     : KernelGrouping::kName;
  KernelTotals totals;
  DeviceRanges ranges;
  reduce_profiles(
      request, request.run(),
      [&](const Scope& scope) { return std::pair(KernelTotals(scope, grouping), DeviceRanges(scope)); },
      [&](const std::pair<KernelTotals, DeviceRanges>& digest) {
        totals.merge(digest.first);
        ranges.merge(digest.second);
      });
  Report report{.charts = {top_kernels_chart()},
                .tables = {totals.table(), totals.tensor_cores_table(), ranges.table()}};
  Table& kernels = report.tables.front();
  if (kernels.rows.empty()) return report;
  keep_matching_rows(kernels, request.text("search"), {"name", "operator"});
  show_launch_figures(kernels);
  if (grouping == KernelGrouping::kFamily) {
    kernels.columns.front() = {"name", Unit::kText, "Family"};
    kernels.columns[kernels.column_index("family")].traits = kDetail;
    kernels.title = report.charts.front().title = "Families of kernels";
  }
  if (report.tables[1].rows.empty()) return report;
  report.facts = {tensor_cores_fact(report.tables[1])};
  report.charts.push_back({.title = "Tensor cores, by time and by calls",
                           .table = "tensor_cores",
                           .x = "name",
                           .y = {"share", "call_share"}});
  return report;
}

}  // namespace

KernelTotals::Key KernelTotals::key_of(const Profile& profile, SpanId work, KernelGrouping grouping) {
  if (grouping == KernelGrouping::kFamily) return {std::string(family_name(profile.class_of(work).family))};
  Key key{std::string(profile.name_of(work))};
  if (grouping == KernelGrouping::kName) return key;
  const SpanId owner = owner_of(profile.timeline, work);
  key.owner = owner == kNoSpan ? kUnlinked : profile.name_of(owner);
  if (grouping == KernelGrouping::kOperator) return key;
  key.set_launch(profile.timeline.details_of(work).kernel, profile.strings);
  return key;
}

void KernelTotals::Key::set_launch(const KernelDetails& launch, const StringPool& strings) {
  grid = strings[launch.grid];
  block = strings[launch.block];
  registers = launch.registers.value_or(kUnknown);
  shared_memory = launch.shared_memory_bytes.value_or(kUnknown);
}

KernelTotals::KernelTotals(const Scope& scope, KernelGrouping grouping) {
  const Spans& spans = scope.spans();
  const bool needs_owner = grouping == KernelGrouping::kOperator || grouping == KernelGrouping::kLaunch;
  // A group, and its time in one family.
  absl::flat_hash_map<std::tuple<StringId, StringId, DetailsId, ClassId>, std::pair<Sum*, Nanos*>> sums;
  for (const SpanId id : scope.device_work()) {
    const SpanId owner = needs_owner ? owner_of(scope.timeline(), id) : kNoSpan;
    auto& [sum, in_family] =
        sums[{spans.name[id], owner == kNoSpan ? StringId::kEmpty : spans.name[owner],
              grouping == KernelGrouping::kLaunch ? spans.details[id] : kNoDetails, spans.class_id[id]}];
    if (sum == nullptr) {
      sum = &groups_[key_of(scope.profile(), id, grouping)];
      in_family = &sum->families[scope.profile().class_of(id).family];
    }
    *in_family += spans.duration[id];
    const KernelDetails& launch = scope.timeline().details_of(id).kernel;
    sum->kind = spans.kind[id];
    sum->all.add(spans.duration[id]);
    const std::optional<bool> on_tensor_cores = scope.profile().uses_matrix_unit(id);
    sum->is_unit_known |= on_tensor_cores.has_value();
    if (on_tensor_cores.value_or(false)) sum->on_tensor_cores.add(spans.duration[id]);
    sum->blocks_per_sm.add(launch.blocks_per_sm);
    sum->occupancy.add(launch.occupancy);
  }
  const Profile& profile = scope.profile();
  add_measured(profile, grouping);
  if (!profile.has(Facet::kDispatches) || grouping != KernelGrouping::kName) return;
  for (const auto& [name, time] :
       merged_times(*profile.operator_calls, [&](SpanId id) { return scope.contains(id); })) {
    groups_[{std::string(profile.strings[name])}].merged = time;
  }
}

// Without a timeline these launches are the device work. With one they only add their figures.
void KernelTotals::add_measured(const Profile& profile, KernelGrouping grouping) {
  const bool has_timeline = profile.has(Facet::kTimeline);
  for (const MeasuredKernel& kernel : profile.measured_kernels) {
    const std::string_view name = profile.strings[kernel.name];
    Key key{std::string(name)};
    if (!kernel.duration || (has_timeline && !groups_.contains(key))) continue;
    const SpanClass known = has_timeline ? SpanClass() : kernel_class(name);
    if (grouping == KernelGrouping::kFamily) key.name = family_name(known.family);
    if (grouping == KernelGrouping::kLaunch) key.set_launch(kernel.launch, profile.strings);
    Sum& sum = groups_[key];
    sum.compute_throughput.add(kernel.compute_throughput, static_cast<double>(*kernel.duration));
    sum.memory_throughput.add(kernel.memory_throughput, static_cast<double>(*kernel.duration));
    if (has_timeline) continue;
    if (known.family == Family::kCommunication) sum.kind = SpanKind::kCommunication;
    sum.families[known.family] += *kernel.duration;
    sum.all.add(*kernel.duration);
    sum.blocks_per_sm.add(kernel.launch.blocks_per_sm);
    sum.occupancy.add(kernel.launch.occupancy);
  }
}

std::optional<Nanos> KernelTotals::merged_time() const {
  std::optional<double> total;
  for (const auto& [key, sum] : groups_) {
    if (sum.merged) total = total.value_or(0) + *sum.merged;
  }
  return total ? std::optional<Nanos>(std::llround(*total)) : std::nullopt;
}

std::optional<Fact> KernelTotals::families_fact() const {
  constexpr size_t kMostNamed = 5;
  std::map<Family, Nanos> times;
  Nanos total = 0;
  for (const auto& [key, sum] : groups_) {
    for (const auto& [family, time] : sum.families) times[family] += time;
    total += sum.all.total;
  }
  if (total == 0) return std::nullopt;
  std::vector<std::string> parts;
  while (!times.empty() && parts.size() < kMostNamed) {
    const auto largest = times.extract(main_family(times));
    parts.push_back(fmt::format("{} {}", family_name(largest.key()), human_percent(100.0 * largest.mapped() / total)));
  }
  return Fact{"Families", join(parts, ", ")};
}

void KernelTotals::merge(const KernelTotals& other) {
  for (const auto& [key, more] : other.groups_) {
    Sum& sum = groups_[key];
    sum.kind = more.kind;
    sum.all.merge(more.all);
    for (const auto& [family, time] : more.families) sum.families[family] += time;
    if (more.merged) sum.merged = sum.merged.value_or(0) + *more.merged;
    sum.is_unit_known |= more.is_unit_known;
    sum.on_tensor_cores.merge(more.on_tensor_cores);
    sum.blocks_per_sm.merge(more.blocks_per_sm);
    sum.occupancy.merge(more.occupancy);
    sum.compute_throughput.merge(more.compute_throughput);
    sum.memory_throughput.merge(more.memory_throughput);
  }
}

Table KernelTotals::table() const {
  Table table{.name = "kernels",
              .title = "Kernels",
              .columns = {{"name", Unit::kSymbol, "Kernel", kSpanName},
                          {"operator", Unit::kText, "Operator"},
                          {"calls", Unit::kCount, "Calls", kAdditive},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"share", Unit::kPercent, "Share", kAdditive},
                          {"merged_time_ns", Unit::kNanos, "Devices merged", kAdditive},
                          {"grid", Unit::kText, "Grid"},
                          {"block", Unit::kText, "Block"},
                          {"mean_ns", Unit::kNanos, "Mean", kOptional},
                          {"min_ns", Unit::kNanos, "Min", kDetail},
                          {"max_ns", Unit::kNanos, "Max", kOptional},
                          {"tensor_cores", Unit::kBoolean, "Tensor cores", kDetail},
                          {"occupancy", Unit::kPercent, "Occupancy", kDetail},
                          {"blocks_per_sm", Unit::kNumber, "Blocks/SM", kDetail},
                          {"registers_per_thread", Unit::kCount, "Registers", kOptional},
                          {"shared_memory_bytes", Unit::kBytes, "Shared", kOptional},
                          {"kind", Unit::kText, "Kind", kDetail},
                          {"family", Unit::kText, "Family", kDetail},
                          {"compute_throughput", Unit::kPercent, "Compute"},
                          {"memory_throughput", Unit::kPercent, "Memory"}}};
  Nanos total = 0;
  for (const auto& [key, sum] : groups_) total += sum.all.total;
  for (const auto& [key, sum] : groups_) {
    table.add_row({key.name,
                   text_or_null(key.owner),
                   sum.all.count,
                   sum.all.total,
                   percent_of(sum.all.total, total),
                   sum.merged ? Value(std::llround(*sum.merged)) : Value(),
                   text_or_null(key.grid),
                   text_or_null(key.block),
                   sum.all.mean(),
                   sum.all.min(),
                   sum.all.max(),
                   sum.is_unit_known ? Value(sum.on_tensor_cores.count > 0) : Value(),
                   sum.occupancy.value(),
                   sum.blocks_per_sm.value(),
                   known_or_null(key.registers),
                   known_or_null(key.shared_memory),
                   kind_name(sum.kind),
                   sum.families.empty() ? Value() : Value(family_name(main_family(sum.families))),
                   sum.compute_throughput.value(),
                   sum.memory_throughput.value()});
  }
  table.sort({descending("time_ns"), ascending("name")});
  hide_idle_columns(table);
  return table;
}

Table KernelTotals::tensor_cores_table() const {
  Tally tensor, compute, communication;
  for (const auto& [key, sum] : groups_) {
    tensor.merge(sum.on_tensor_cores);
    if (sum.kind != SpanKind::kMemory) (sum.kind == SpanKind::kCompute ? compute : communication).merge(sum.all);
  }
  Table table{.name = "tensor_cores",
              .title = "Tensor cores",
              .columns = {{"name", Unit::kText, "Kernels"},
                          {"calls", Unit::kCount, "Calls", kAdditive},
                          {"call_share", Unit::kPercent, "Share of calls", kAdditive},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"share", Unit::kPercent, "Share of time", kAdditive}},
              .text_rows = 0};
  if (std::ranges::none_of(groups_, [](const auto& group) { return group.second.is_unit_known; })) return table;
  const auto add = [&](std::string_view name, int64_t calls, Nanos time) {
    table.add_row({name, calls, percent_of(calls, compute.count + communication.count), time,
                   percent_of(time, compute.total + communication.total)});
  };
  add("On tensor cores", tensor.count, tensor.total);
  add("Other compute", compute.count - tensor.count, compute.total - tensor.total);
  add("Communication", communication.count, communication.total);
  return table;
}

Chart top_kernels_chart() {
  return {.title = "Top kernels", .table = "kernels", .x = "name", .y = {"time_ns"}, .view = "kernels", .limit = 10};
}

View kernels_view() {
  return {.name = "kernels",
          .title = "Kernels",
          .description = "Device work by name, largest first",
          .options = {{"by", OptionType::kChoice, "Group by", {"name", "family", "operator", "launch"}, "name"},
                      {"search", OptionType::kText, "Only kernels or operators whose name contains this"}},
          .needs = {Facet::kDeviceWork},
          .analyse = analyse_kernels};
}

}  // namespace opscope
