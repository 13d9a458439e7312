#include "views/tenstorrent/perf.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/units.h"
#include "views/common/table_edits.h"
#include "views/common/visit.h"
#include "views/tenstorrent/dispatch_findings.h"
#include "views/tenstorrent/dispatch_tables.h"

namespace opscope {
namespace {

std::vector<const OperatorCall*> chosen_dispatches(const Profile& profile, const Request& request,
                                                   std::vector<const OperatorCall*> ordered) {
  if (const std::optional<int64_t> window = request.integer("window")) {
    const std::vector<SignpostWindow> windows = signpost_windows(ordered);
    if (*window < 0 || *window >= std::ssize(windows))
      throw Error(fmt::format("{} has the windows 0 to {}", profile.file, windows.size() - 1));
    return windows[*window].dispatches;
  }
  const std::string_view start = request.text("start-signpost"), end = request.text("end-signpost");
  for (const std::string_view name : {start, end}) {
    if (!name.empty() && !between_signposts(profile, ordered, name, ""))
      throw Error(fmt::format("{} has no signpost '{}'", profile.file, name));
  }
  ordered = between_signposts(profile, ordered, start, end).value_or(ordered);
  std::erase_if(ordered, [](const OperatorCall* one) { return one->place == CallPlace::kSignpost; });
  return ordered;
}

std::vector<const OperatorCall*> in_asked_order(const Profile& profile, const Request& request) {
  return request.flag("tracing-mode") ? ordered_calls(*profile.operator_calls, true)
                                      : ordered_calls(*profile.operator_calls);
}

FigureOptions figure_options_of(const Request& request) {
  return {request.text("arch"), !request.flag("no-merge-devices"), !request.flag("no-host-ops"),
          parse_id_range(request.text("id-range")), request.integer("active-experts")};
}

Report perf_of(const Scope& scope, const Request& request) {
  const Profile& profile = scope.profile();
  if (!profile.has(Facet::kDispatches))
    return {
        .tables = {dispatches_table(profile, {}), stacked_table(profile, {}, "", false), windows_table(profile, {})}};
  const FigureOptions options = figure_options_of(request);
  const std::vector<DispatchFigures> rows = selected_figures(scope, request);
  std::vector<Finding> findings = dispatch_findings(profile, rows, options.merges_devices);
  // Rows are selected by their launches, so their gaps may reach beyond the selection.
  const Nanos length = periods_of(scope.steps_or_whole()).length();
  for (Finding& finding : findings) {
    if (finding.saving && length > 1) finding.saving = std::min(*finding.saving, length - 1);
  }
  std::vector<DispatchFigures> sound = rows;
  std::erase_if(sound, [](const DispatchFigures& row) { return row.dispatch->is_suspect; });
  return {.facts = dispatch_facts(profile, rows, options),
          .tables = {dispatches_table(profile, rows),
                     stacked_table(profile, sound, request.text("group-by"), !options.merges_devices),
                     windows_table(profile, signpost_windows(in_asked_order(profile, request)))},
          .findings = std::move(findings)};
}

std::vector<Chart> perf_charts() {
  const auto scatter = [](std::string title, std::string x, std::string y) {
    return Chart{.kind = ChartKind::kScatter,
                 .title = std::move(title),
                 .table = "dispatches",
                 .x = std::move(x),
                 .y = {std::move(y)},
                 .label = "label",
                 .log_y = true,
                 .references = {{.table = "dispatches", .keys = {{"rank", "rank"}, {"id", "id"}}}}};
  };
  return {{.title = "Share of time against share of calls",
           .table = "stacked",
           .x = "name",
           .y = {"share", "call_share"},
           .limit = 10},
          scatter("Time of each operation", "id", "time_ns"),
          scatter("Cores of each operation", "id", "cores"),
          scatter("Time against cores", "cores", "time_ns"),
          scatter("Time against the ideal", "ideal_ns", "time_ns"),
          scatter("Utilisation of matmuls and convolutions against time", "time_ns", "utilisation")};
}

Report analyse_perf(const Request& request) {
  Report report;
  reduce_profiles(
      request, request.run(), [&](const Scope& scope) { return perf_of(scope, request); },
      [&](Report part) {
        merge_tables(std::move(part.tables), report.tables);
        if (!report.facts.empty()) return;
        report.facts = std::move(part.facts);
        report.findings = std::move(part.findings);
      });
  Table& dispatches = report.tables.front();
  keep_matching_rows(dispatches, request.text("search"), {"label", "precision", "inputs", "bound"});
  if (request.text("sort") == "time") dispatches.sort({descending("time_ns")});
  if (dispatches.rows.empty() && !report.facts.empty()) dispatches.note = "No operation lies in this selection.";
  if (!dispatches.rows.empty()) report.charts = perf_charts();
  std::erase_if(report.charts, [&](const Chart& chart) {
    const Table& table = report.table(chart.table);
    const size_t x = table.column_index(chart.x), y = table.column_index(chart.y.front());
    return std::ranges::all_of(table.rows, [&](const Row& row) { return row[x].is_null() || row[y].is_null(); });
  });
  for (Table& table : report.tables) hide_idle_columns(table, {"rank", "device"});
  if (report.tables.back().rows.empty()) report.tables.back().text_rows = 0;
  return report;
}

}  // namespace

std::vector<DispatchFigures> selected_figures(const Scope& scope, const Request& request) {
  const Profile& profile = scope.profile();
  std::vector<const OperatorCall*> chosen = chosen_dispatches(profile, request, in_asked_order(profile, request));
  std::erase_if(chosen, [&](const OperatorCall* one) {
    const SpanId span = one->span != kNoSpan ? one->span : one->host_span;
    return span != kNoSpan && !scope.contains(span);
  });
  return figures_of(profile, chosen, figure_options_of(request));
}

std::vector<Fact> dispatch_facts(const Profile& profile, const std::vector<DispatchFigures>& rows,
                                 const FigureOptions& options) {
  const OperatorCalls& log = *profile.operator_calls;
  const TensixChip* chip = chip_of(log, options.architecture);
  const std::string_view basis = chip == nullptr ? "; its peaks are unknown, so give --arch"
                                 : log.architecture_is_recorded || !options.architecture.empty() ? ""
                                 : profile.clock_mhz ? "; not recorded, so inferred from its clock"
                                                     : "; not recorded, so assumed";
  double time = 0, with_gaps = 0;
  int64_t on_device = 0;
  for (const DispatchFigures& row : rows) {
    time += row.busy_time();
    with_gaps += row.elapsed_time();
    on_device += row.time && !row.dispatch->is_suspect ? 1 : 0;
  }
  const size_t devices = profile.hardware.devices.size();
  const std::string over =
      devices > 1 ? fmt::format(", {} over {} devices", options.merges_devices ? "merged" : "added", devices) : "";
  std::vector<Fact> facts = {
      {"Chip", fmt::format("{}{}", chip != nullptr ? chip->name : log.architecture, basis)},
      {"Device time", fmt::format("{}, in {}{}", human_duration(time), counted(on_device, "operation"), over)},
      {"Gaps", fmt::format("{}, which is {} of time and gaps", human_duration(with_gaps - time),
                           human_percent(with_gaps > 0 ? 100 - 100 * time / with_gaps : 0))}};
  const int64_t unrated = std::ranges::count_if(rows, [](const DispatchFigures& row) {
    return row.setup->flops_per_product && row.time > 0 && !row.flops_per_second;
  });
  if (unrated > 0)
    facts.push_back({"No rates", fmt::format("{} without a recorded count of experts; give --active-experts",
                                             counted(unrated, "sparse matmul"))});
  return facts;
}

View perf_view() {
  return {.name = "perf",
          .title = "Dispatches",
          .description = "Each operation sent to a Tenstorrent chip: time, gap, DRAM and FLOPs use, bound and advice",
          .options = {{"group-by",
                       OptionType::kChoice,
                       "Stack by code, code and input memory, or category",
                       {"op", "memory", "category"},
                       "memory"},
                      {"sort", OptionType::kChoice, "Order of the operations", {"time", "id"}, "time"},
                      {"window", OptionType::kInteger, "Only this window between signposts"},
                      {"start-signpost", OptionType::kText, "Only what follows this signpost"},
                      {"end-signpost", OptionType::kText, "Only what precedes this signpost"},
                      {"id-range", OptionType::kText, "Only these IDs: 100-200, 100- or -200"},
                      {"search", OptionType::kText, "Only rows with this in their name, precision, inputs or bound"},
                      {"arch", OptionType::kChoice, "The chip, where the file does not say", tensix_chip_names()},
                      {"active-experts", OptionType::kInteger,
                       "Experts that run for each batch of a sparse matmul, where the file does not say"},
                      {"no-merge-devices", OptionType::kFlag, "A row for each device"},
                      {"no-host-ops", OptionType::kFlag, "Leave out what ran on the host"},
                      {"tracing-mode", OptionType::kFlag, "Keep the file's order, not that of the host's clock"}},
          .needs = {Facet::kDispatches},
          .analyse = analyse_perf};
}

}  // namespace opscope
