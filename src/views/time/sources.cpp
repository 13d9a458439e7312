#include "views/time/sources.h"

#include <fmt/core.h>

#include <map>

#include "analysis/scope/sources.h"
#include "catalog/frames.h"
#include "views/common/table_edits.h"
#include "views/common/visit.h"

namespace opscope {
namespace {

struct FunctionSum {
  Nanos host = 0;
  Nanos device = 0;
  int64_t operators = 0;
  int64_t launches = 0;
  int64_t allocated = 0;

  void add(const FunctionSum& other) {
    *this = {host + other.host, device + other.device, operators + other.operators, launches + other.launches,
             allocated + other.allocated};
  }
};

struct FunctionTotals {
  std::map<std::string, FunctionSum> rows;  // By frame. Empty for what lies under none of the user's.
  bool has_device_work = false;
  bool has_memory = false;
  Nanos in_packages = 0;  // Host time.
};

void add_calls(const Scope& scope, const SourceMap& sources, std::vector<FunctionSum>& sums) {
  const Spans& spans = scope.spans();
  std::vector<bool> is_counted(spans.size());  // A graph's kernels share one launch.
  for (const SpanId id : scope.device_work()) {
    FunctionSum& sum = sums[sources.place_of(id)];
    sum.device += spans.duration[id];
    if (spans.cause[id] == kNoSpan || is_counted[spans.cause[id]]) continue;
    is_counted[spans.cause[id]] = true;
    ++sum.launches;
  }
  for (const SpanRange thread : scope.timeline().spans_on(TrackKind::kThread)) {
    Nanos covered = kUnknown;
    for (const SpanId id : thread) {
      if (spans.kind[id] != SpanKind::kOperator || spans.start[id] < covered) continue;
      covered = spans.end(id);
      if (scope.contains(id)) ++sums[sources.place_of(id)].operators;
    }
  }
}

// The devices' memory where there is any, and else the host's.
void add_allocations(const Scope& scope, const SourceMap& sources, std::vector<FunctionSum>& sums) {
  const std::vector<MemorySpace>& spaces = scope.profile().memory;
  const bool on_device = std::ranges::any_of(spaces, [](const MemorySpace& space) { return space.device.has_value(); });
  for (const MemorySpace& space : spaces) {
    if (space.device.has_value() != on_device) continue;
    for (const Allocation& block : space.allocations) {
      if (block.allocated_at != kUnknown && scope.contains_time(block.allocated_at))
        sums[sources.place_of(block)].allocated += block.bytes;
    }
  }
}

FunctionTotals function_totals(const Scope& scope, bool with_packages) {
  const SourceMap sources(scope.profile());
  if (sources.is_empty()) return {};
  std::vector<FunctionSum> sums(sources.places().size());
  sources.for_each(scope.windows().value_or(IntervalSet({{-kLatestTime, kLatestTime}})),
                   [&](const SourceStretch& stretch) { sums[stretch.place].host += stretch.window.length(); });
  add_calls(scope, sources, sums);
  add_allocations(scope, sources, sums);

  FunctionTotals totals{.has_device_work = scope.profile().has(Facet::kDeviceWork),
                        .has_memory = scope.profile().has(Facet::kMemory)};
  for (PlaceId id = 0; id < sums.size(); ++id) {
    const SourcePlace& place = sources[id];
    if (!place.package.empty()) totals.in_packages += sums[id].host;
    if (sums[id].host > 0 || sums[id].device > 0 || sums[id].operators > 0 || sums[id].allocated > 0)
      totals.rows[with_packages && !place.package.empty() ? place.package : place.user].add(sums[id]);
  }
  return totals;
}

Table sources_table(const FunctionTotals& totals) {
  const unsigned device = kAdditive | (totals.has_device_work ? 0U : kDetail);
  Table table{.name = "sources",
              .title = "Your functions",
              .columns = {{"name", Unit::kText, "Function"},
                          {"file", Unit::kText, "File", kDetail},
                          {"line", Unit::kId, "Line", kDetail},
                          {"function", Unit::kText, "Name", kDetail},
                          {"device_time_ns", Unit::kNanos, "Device", device},
                          {"host_time_ns", Unit::kNanos, "Host", kAdditive},
                          {"operators", Unit::kCount, "Operators", kAdditive | kOptional},
                          {"launches", Unit::kCount, "Launches", device},
                          {"allocated_bytes", Unit::kBytes, "Allocated", kAdditive}},
              .note =
                  "A function's figures leave out your other functions that it calls, and include the backward "
                  "pass of its operators."};
  for (const auto& [text, sum] : totals.rows) {
    const std::optional<PythonFrame> frame = parse_frame(text);
    table.add_row({frame ? Value(text) : Value("(outside your code)"), frame ? Value(frame->file) : Value(),
                   frame ? Value(frame->line) : Value(), frame ? Value(frame->function) : Value(), sum.device, sum.host,
                   sum.operators, sum.launches, totals.has_memory ? Value(sum.allocated) : Value()});
  }
  table.sort({descending("device_time_ns"), descending("host_time_ns"), descending("allocated_bytes")});
  hide_idle_columns(table);
  return table;
}

Report analyse_sources(const Request& request) {
  FunctionTotals all;
  Nanos host = 0;
  reduce_profiles(
      request, request.run(), [&](const Scope& scope) { return function_totals(scope, request.flag("packages")); },
      [&](const FunctionTotals& totals) {
        for (const auto& [text, sum] : totals.rows) {
          all.rows[text].add(sum);
          host += sum.host;
        }
        all.has_device_work |= totals.has_device_work;
        all.has_memory |= totals.has_memory;
        all.in_packages += totals.in_packages;
      });
  Report report{.tables = {sources_table(all)}};
  keep_matching_rows(report.tables.front(), request.text("search"), {"name"});
  if (all.rows.empty()) report.tables.front().note = "No frame outside the framework is recorded.";
  if (!request.flag("packages") && 2 * all.in_packages > host) {
    report.facts.push_back({"Packages", fmt::format("{} of the host's time is in installed packages; --packages lists "
                                                    "their functions too",
                                                    human_percent(100.0 * all.in_packages / host))});
  }
  if (!all.rows.empty())
    report.charts = {{.title = all.has_device_work ? "Device time by function" : "Host time by function",
                      .table = "sources",
                      .x = "name",
                      .y = {all.has_device_work ? "device_time_ns" : "host_time_ns"},
                      .limit = 10}};
  return report;
}

}  // namespace

View sources_view() {
  return {.name = "sources",
          .title = "Sources",
          .description = "Time, launches and allocations by the functions of your own code",
          .options = {{"packages", OptionType::kFlag, "Also list the functions of installed packages"},
                      {"search", OptionType::kText, "Only functions whose file or name contains this"}},
          .needs = {Facet::kStacks},
          .analyse = analyse_sources};
}

}  // namespace opscope
