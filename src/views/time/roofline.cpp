#include "views/time/roofline.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "views/common/table_edits.h"
#include "views/common/visit.h"
#include "views/time/roofline_tables.h"

namespace opscope {
namespace {

double positive_rate(std::string_view text, std::string_view option, double unit) {
  const double rate = parse_double(trim(text)).value_or(0) * unit;
  if (!(rate > 0) || !std::isfinite(rate))
    throw Error(fmt::format("--{} takes a number above 0, not '{}'", option, text));
  return rate;
}

RooflineSettings settings_of(const Request& request) {
  RooflineSettings settings{.assumed_type = data_type_named(request.text("dtype"))};
  if (!request.text("device-model").empty()) settings.device = peaks_named(request.text("device-model"));
  if (request.number("peak-gbps"))
    settings.bytes_per_second = positive_rate(request.text("peak-gbps"), "peak-gbps", 1e9);
  for (const std::string_view peak : split(request.text("peak-tflops"), ',')) {
    if (peak.empty()) continue;
    const size_t equals = peak.find('=');
    std::string type = equals == peak.npos ? "" : lower(trim(peak.substr(0, equals)));
    if (const std::optional<DataType> known = data_type_named(type)) type = known->name;
    if (equals != peak.npos && std::ranges::count(kRatedTypes, type) == 0) {
      throw Error(fmt::format("--peak-tflops takes the types {}, not '{}'",
                              join({kRatedTypes.begin(), kRatedTypes.end()}, ", "), type));
    }
    settings.flops_per_second[type] = positive_rate(peak.substr(equals + 1), "peak-tflops", 1e12);
  }
  return settings;
}

// Says which peaks were used, and which are missing.
void describe_peaks(const RooflineTotals& totals, Report& report, const std::string& path) {
  std::map<std::string, std::map<std::string_view, Roof>> devices;
  for (const auto& entry : totals.workloads) {
    const WorkloadSum& sum = entry.second;
    devices[sum.roof.device][sum.workload.kind == WorkKind::kElementwise ? std::string_view() : sum.workload.type] =
        sum.roof;
  }
  for (const auto& [device, roofs] : devices) {
    std::vector<std::string> known, missing;
    for (const auto& [type, roof] : roofs) {
      if (type.empty()) continue;
      if (roof.flops_per_second)
        known.push_back(fmt::format("{} in {}", with_si_prefix(*roof.flops_per_second, "FLOP/s"), type));
      if (!roof.flops_per_second) missing.push_back(fmt::format("rate in {}", type));
    }
    const std::optional<double> bandwidth = roofs.begin()->second.bytes_per_second;
    bandwidth ? known.push_back(with_si_prefix(*bandwidth, "B/s")) : missing.push_back("memory bandwidth");
    report.facts.push_back({"Peaks", fmt::format("{}: {}", device, known.empty() ? "not known" : join(known, ", "))});
    if (missing.empty()) continue;
    report.warnings.push_back(
        {"roofline.unknown_peak", path, 1,
         fmt::format("For {} there is no known peak {}, so shares of the peak are left empty. Give "
                     "--peak-tflops TYPE=N or --peak-gbps N, or --device-model.",
                     device, join(missing, " or "))});
  }
}

void warn_of_excess(const RooflineTotals& totals, Report& report, const std::string& path) {
  const int64_t rows =
      std::ranges::count_if(totals.workloads, [](const auto& entry) { return exceeds_peak(entry.second); });
  if (rows == 0) return;
  report.warnings.push_back(
      {"roofline.above_peak", path, 1,
       fmt::format("{} ran faster than the peaks allow, so the share is left empty. The data may "
                   "have come from a cache, or the kernel may need fewer FLOPs than its shapes imply.",
                   counted(rows, "row"))});
}

void describe_coverage(const RooflineTotals& totals, Report& report, const Request& request) {
  const std::string& path = request.run().path;
  Nanos modelled = 0, estimated = 0;
  int64_t estimated_rows = 0;
  for (const auto& entry : totals.workloads) {
    modelled += entry.second.time;
    estimated += entry.second.workload.cost.estimated ? entry.second.time : 0;
    estimated_rows += entry.second.workload.cost.estimated ? 1 : 0;
  }
  const Nanos total = compute_time(totals);
  if (total == 0) return;
  const auto share = [&](Nanos time) {
    return human_percent(100 * static_cast<double>(time) / static_cast<double>(total));
  };
  report.facts.push_back({"Modelled", fmt::format("{} of {} {}", share(modelled), request.time_text(total),
                                                  totals.on_host ? "in operators on the host" : "in compute kernels")});
  if (const std::optional<double> utilization = flops_utilization(totals.steps)) {
    report.facts.push_back({"Model FLOPs utilisation", human_percent(*utilization)});
  }
  if (estimated_rows == 0) return;
  report.warnings.push_back({"roofline.estimated", path, 1,
                             fmt::format("{} with {} of the time rest on something that was not recorded, such as a "
                                         "type, a stride or a causal mask. The column `estimated` marks them.",
                                         counted(estimated_rows, "row"), share(estimated))});
}

std::vector<Chart> roofline_charts(const RooflineTotals& totals) {
  if (totals.workloads.empty()) return {};
  const bool several_ranks = !totals.steps.empty() && totals.steps.front().rank != totals.steps.back().rank;
  std::vector<Chart> charts = {
      {.kind = ChartKind::kScatter,
       .title = "Roofline",
       .table = "roofline_plot",
       .x = "intensity",
       .y = {"flops_per_second"},
       .series = "series",
       .label = "name",
       .log_x = true,
       .log_y = true,
       .references = {{.table = "roofline", .keys = {{"operator", "name"}, {"shapes", "shapes"}}}}},
      {.kind = several_ranks ? ChartKind::kLines : ChartKind::kStackedBars,
       .title = flops_utilization(totals.steps) ? "Model FLOPs utilisation" : "Model FLOP/s",
       .table = "flops_steps",
       .x = "step",
       .y = {flops_utilization(totals.steps) ? "flops_utilization" : "flops_per_second"},
       .series = several_ranks ? "rank" : ""}};
  if (std::ranges::none_of(totals.steps, [](const StepUse& step) { return step.flops > 0; })) charts.pop_back();
  return charts;
}

Report analyse_roofline(const Request& request) {
  const RooflineSettings settings = settings_of(request);
  RooflineTotals totals;
  reduce_profiles(
      request, request.run(), [&](const Scope& scope) { return roofline_totals(scope, settings); },
      [&](const RooflineTotals& digest) { totals.merge(digest); });
  Report report{.charts = roofline_charts(totals),
                .tables = {roofline_table(totals), roofline_kinds_table(totals), roofline_steps_table(totals),
                           roofline_unmodelled_table(totals), roofline_plot_table(totals)}};
  describe_peaks(totals, report, request.run().path);
  describe_coverage(totals, report, request);
  warn_of_excess(totals, report, request.run().path);
  if (!report.facts.empty()) hide_empty_tables(report.tables);
  return report;
}

}  // namespace

View roofline_view() {
  return {.name = "roofline",
          .title = "Roofline",
          .description = "FLOPs and bytes from recorded shapes, against the device's peaks",
          .options = {{"device-model", OptionType::kText, "Take the peaks of this device, such as H100-SXM",
                       device_names()},
                      {"peak-tflops", OptionType::kText,
                       "The device's peak in TFLOP/s: 320 for every type, or float32=75,tf32=500"},
                      {"peak-gbps", OptionType::kNumber, "The device's memory bandwidth in GB/s"},
                      {"dtype",
                       OptionType::kChoice,
                       "The type of tensors whose type was not recorded",
                       {"float64", "float32", "float16", "bfloat16", "float8", "int8"}}},
          .needs = {Facet::kShapes},
          .analyse = analyse_roofline,
          .selects = Selects::kWholeSteps};
}

}  // namespace opscope
