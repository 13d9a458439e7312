#include "views/time/ops.h"

#include <set>
#include "views/common/table_edits.h"
#include "views/common/visit.h"
#include "views/time/op_parts.h"

namespace opscope {
namespace {

constexpr std::string_view kNoModule = "(no module)";

Value if_known(bool known, Nanos time) { return known ? Value(time) : Value(); }

// Text output shows device columns where there is a device, and gives host columns their room where there is none.
struct TimeTraits {
  explicit TimeTraits(const OpTotals& totals)
      : device(totals.has_device_work ? 0U : kDetail),
        backward_host(totals.has_backward && !totals.has_device_work ? kOptional : kDetail),
        backward_device(totals.has_backward && totals.has_device_work ? kOptional : kDetail) {}

  unsigned device;
  unsigned backward_host;
  unsigned backward_device;
};

// Empty for an outermost one.
std::string outer_module(const OpTotals& totals, const std::string& path) {
  if (const auto caller = totals.module_callers.find(path); caller != totals.module_callers.end())
    return caller->second;
  const size_t slash = path.rfind('/');
  return slash == path.npos ? "" : path.substr(0, slash);
}

// Each operator's self time counts for its own module, and towards the total of that and all modules around it.
Table modules_table(const OpTotals& totals) {
  std::map<std::string, OpSum> modules;
  for (const auto& [key, sum] : totals.rows) {
    const std::string path(!sum.kind ? key.name : key.qualifier.empty() ? kNoModule : key.qualifier);
    const Nanos host = sum.kind == SpanKind::kAnnotation ? 0 : sum.self_host;
    modules[path].add({.calls = sum.calls, .self_host = host, .self_device = sum.self_device});
    std::set<std::string> seen;  // Two ranks may disagree on which module calls which.
    for (std::string outer = path; !outer.empty() && seen.insert(outer).second; outer = outer_module(totals, outer))
      modules[outer].add({.host = host, .device = sum.self_device});
  }
  const TimeTraits traits(totals);
  Table table{.name = "modules",
              .title = "Modules, forward and backward",
              .columns = {{"name", Unit::kText, "Module"},
                          {"device_time_ns", Unit::kNanos, "Device", traits.device},
                          {"self_device_time_ns", Unit::kNanos, "Self device", kAdditive | traits.device},
                          {"host_time_ns", Unit::kNanos, "Host"},
                          {"self_host_time_ns", Unit::kNanos, "Self host", kAdditive},
                          {"operator_calls", Unit::kCount, "Operators", kAdditive | kOptional}},
              .note = "Self time leaves out the modules inside. Host time is the self time of the module's operators."};
  for (const auto& [path, sum] : modules) {
    table.add_row({path, sum.device, sum.self_device, sum.host, sum.self_host, sum.calls});
  }
  table.sort({descending("device_time_ns"), descending("host_time_ns"), ascending("name")});
  return table;
}

// A search is the terminal's way to open a row.
void add_inner_tables(const OpTotals& totals, OpGrouping grouping, bool searching, Report& report) {
  report.tables.push_back(op_phases_table(totals, grouping));
  if (searching || totals.has_phases) report.tables.back().text_rows = 8;
  report.tables.push_back(op_parts_table(totals, grouping));
  if (searching) report.tables.back().text_rows = 12;
  report.charts.push_back(op_phases_chart(false));
  if (totals.has_phases && totals.has_device_work) report.charts.push_back(op_phases_chart(true));
}

Report analyse_ops(const Request& request) {
  const std::string_view by = request.text("by");
  const OpGrouping grouping = by == "shape"    ? OpGrouping::kShape
                              : by == "module" ? OpGrouping::kModule
                                               : OpGrouping::kName;
  if (grouping != OpGrouping::kName) request.visits->need(by == "shape" ? Facet::kShapes : Facet::kModules);
  OpTotals totals;
  reduce_profiles(
      request, request.run(), [&](const Scope& scope) { return op_totals_with_parts(scope, grouping); },
      [&](const OpTotals& digest) { totals.merge(digest); });
  Report report{.charts = {top_ops_chart(totals)}, .tables = {ops_table(totals, grouping)}};
  add_inner_tables(totals, grouping, !request.text("search").empty(), report);
  for (Table& table : report.tables) keep_matching_rows(table, request.text("search"), {"name", "module"});
  if (grouping == OpGrouping::kModule) {
    report.tables.front().text_rows = 10;
    report.tables.insert(report.tables.begin(), modules_table(totals));
  }
  for (Table& table : report.tables) {
    if (table.rows.empty() && &table != &report.tables.front() && table.name != "ops") table.text_rows = 0;
  }
  return report;
}

}  // namespace

Table ops_table(const OpTotals& totals, OpGrouping grouping) {
  const TimeTraits traits(totals);
  Table table{.name = "ops", .title = "Operators", .columns = op_key_columns(grouping)};
  table.columns.insert(table.columns.end(),
                       {{"calls", Unit::kCount, "Calls", kAdditive},
                        {"self_device_time_ns", Unit::kNanos, "Self device", kAdditive | traits.device},
                        {"device_time_ns", Unit::kNanos, "Device", kOptional | traits.device},
                        {"self_host_time_ns", Unit::kNanos, "Self host", kAdditive},
                        {"share", Unit::kPercent, "Share", kAdditive | (totals.has_device_work ? kDetail : 0U)},
                        {"host_time_ns", Unit::kNanos, "Host", kOptional},
                        {"backward_device_time_ns", Unit::kNanos, "Its backward", traits.backward_device},
                        {"backward_host_time_ns", Unit::kNanos, "Its backward (host)", traits.backward_host},
                        {"forward_op", Unit::kText, "Backward of", kDetail},
                        {"kind", Unit::kText, "Kind", kDetail},
                        {"host_share", Unit::kPercent, "Share of host", kAdditive | kDetail}});
  append_spread_columns(table, "host");
  append_spread_columns(table, "device");
  const auto ranked_time = [&](const OpSum& sum) { return totals.has_device_work ? sum.self_device : sum.self_host; };
  Nanos total = 0, host_total = 0;
  for (const auto& [key, sum] : totals.rows) {
    total += ranked_time(sum);
    host_total += sum.self_host;
  }
  for (const auto& [key, sum] : totals.rows) {
    const bool tied = sum.backward_host > 0 || sum.backward_device > 0;
    Row row = op_key_cells(key, grouping);
    row.insert(row.end(),
               {sum.calls, sum.self_device, sum.device, sum.self_host, percent_of(ranked_time(sum), total), sum.host,
                if_known(tied, sum.backward_device), if_known(tied, sum.backward_host), text_or_null(sum.forward),
                sum.kind ? kind_name(*sum.kind) : "unlinked", percent_of(sum.self_host, host_total)});
    append_spread(row, sum.host_calls);
    append_spread(row, sum.device_calls);
    table.add_row(std::move(row));
  }
  table.sort({descending("self_device_time_ns"), descending("self_host_time_ns"), ascending("name")});
  return table;
}

Chart top_ops_chart(const OpTotals& totals) {
  return {.title = totals.has_device_work ? "Top operators by device time" : "Top operators by host time",
          .table = "ops",
          .x = "name",
          .y = {totals.has_device_work ? "self_device_time_ns" : "self_host_time_ns"},
          .view = "ops",
          .limit = 10};
}

View ops_view() {
  return {.name = "ops",
          .title = "Operators",
          .description = "Framework operators, with the device time that they launched",
          .options = {{"by", OptionType::kChoice, "Group by", {"name", "shape", "module"}, "name"},
                      {"search", OptionType::kText, "Only operators or modules whose name contains this"}},
          .needs = {Facet::kOperators},
          .analyse = analyse_ops};
}

}  // namespace opscope
