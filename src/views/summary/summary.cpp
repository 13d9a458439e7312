#include "views/summary/summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/scope/attribution.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "views/advice/advisor.h"
#include "views/common/shared_visit.h"
#include "views/serving/phases.h"
#include "views/summary/dumps.h"
#include "views/time/kernels.h"
#include "views/time/ops.h"
#include "views/time/overview.h"
#include "views/time/steps.h"

namespace opscope {
namespace {

constexpr size_t kTopRows = 5;

struct SummaryDigest {
  std::vector<Overview> overviews;
  StepTotals steps;
  KernelTotals kernels;
  OpTotals ops;
  std::vector<EngineStep> engine_steps;  // Of the first rank that has any: the others run the same.
  AdviceDigest advice;                   // Not merged, nor is the next.
  DumpDigest dumps;

  void merge(const SummaryDigest& other) {
    overviews.insert(overviews.end(), other.overviews.begin(), other.overviews.end());
    if (engine_steps.empty()) engine_steps = other.engine_steps;
    steps.merge(other.steps);
    kernels.merge(other.kernels);
    ops.merge(other.ops);
  }
};

SummaryDigest summarise(const Scope& scope, const Request& request) {
  SummaryDigest digest{.dumps = dump_digest(scope, request)};
  const auto advise = [&] {
    digest.advice =
        advise_on(scope, request.selection, request.settings, Depth::kSample, request.run().entries.size() == 1);
  };
  if (!request.selection.has_rank(scope.profile().rank) || scope.is_empty()) {
    advise();
    return digest;
  }
  parallel_invoke({
      advise,
      [&] { digest.engine_steps = engine_steps(scope.whole_steps()); },
      [&] { digest.ops = op_totals(scope, OpGrouping::kName); },
      [&] { digest.overviews = {overview_of(scope)}; },
      [&] { digest.steps = step_totals(scope); },
      [&] { digest.kernels = KernelTotals(scope); },
  });
  digest.overviews.front().merged_device_time = digest.kernels.merged_time();
  return digest;
}

// The main causes, as shares of the idle time.
std::optional<Fact> idle_fact(const StepTotals& steps) {
  constexpr size_t kMostCauses = 3;
  IdleTime idle = steps.devices.idle;
  const auto total = static_cast<double>(idle.total());
  if (100 * total < static_cast<double>(steps.devices.total()) || total == 0) return std::nullopt;
  std::vector<std::string> causes;
  while (causes.size() < kMostCauses && 20 * static_cast<double>(idle[idle.main_cause()]) >= total) {
    const IdleCause cause = idle.main_cause();
    causes.push_back(fmt::format("{} {}", lower(cause_label(cause)),
                                 human_percent(100 * static_cast<double>(std::exchange(idle[cause], 0)) / total)));
  }
  return Fact{"Idle because", join(causes, ", ")};
}

std::vector<Finding> top_findings(std::vector<Finding> findings) {
  constexpr size_t kTopFindings = 3;
  std::erase_if(findings, [](const Finding& finding) { return finding.is_minor; });
  findings.resize(std::min(findings.size(), kTopFindings));
  return findings;
}

Table top_rows(Table table, std::string title) {
  table.title = std::move(title);
  const bool names_nothing =
      table.rows.empty() || (table.rows.size() == 1 && exact_text(table.at(0, "name")) == kUnlinked);
  table.text_rows = names_nothing ? 0 : kTopRows;
  return table;
}

Report analyse_summary(const Request& request) {
  SummaryDigest all;
  Advisor advisor(request.settings);
  DumpSummary dumps;
  reduce_shared(
      request, request.run(), [&](const Scope& scope) { return summarise(scope, request); },
      [&](SummaryDigest digest) {
        all.merge(digest);
        advisor.add(std::move(digest.advice));
        dumps.add(std::move(digest.dumps));
      });
  DeviceTime device;
  for (const Overview& one : all.overviews) device += one.device.value_or(DeviceTime());
  const bool has_stages = std::ranges::any_of(
      all.steps.rows, [](const StepRow& row) { return row.stages.back() < row.step.period.length(); });

  Report report{.facts = overview_facts(all.overviews),
                .tables = {overview_table(all.overviews), device_shares_table(all.steps), stage_shares_table(all.steps),
                           top_rows(all.kernels.table(), "Top kernels"),
                           top_rows(ops_table(all.ops, OpGrouping::kName), "Top operators"), steps_table(all.steps),
                           ledger_table(all.steps)},
                .findings = top_findings(advisor.conclude())};
  for (Table& table : std::span(report.tables).last(2)) table.text_rows = 0;
  if (has_timeline(all.overviews) || std::ranges::any_of(all.overviews, &Overview::steps)) {
    std::ranges::move(steps_facts(all.steps, request.time_text), std::back_inserter(report.facts));
  }
  if (std::optional<Fact> families = all.kernels.families_fact()) report.facts.push_back(std::move(*families));
  if (std::optional<Fact> idle = idle_fact(all.steps)) report.facts.push_back(std::move(*idle));
  if (!all.engine_steps.empty()) {
    const std::vector<Fact> phases = phase_facts(all.engine_steps, request.time_text);
    report.facts.insert(report.facts.begin(), phases.begin(), phases.end());
    report.tables.insert(report.tables.begin() + 1, phases_table(all.engine_steps))->text_rows = 0;
  }
  if (all.steps.devices.total() > 0) {
    report.charts.push_back(device_shares_chart(all.steps));
  } else if (has_stages) {
    report.charts.push_back(stage_shares_chart());
  }
  if (has_stages) report.charts.push_back(steps_chart(all.steps));
  if (device.events > 0) report.charts.push_back(top_kernels_chart());
  if (!all.ops.rows.empty()) report.charts.push_back(top_ops_chart(all.ops));
  dumps.finish(report);
  return report;
}

}  // namespace

View summary_view() {
  return {.name = "summary",
          .title = "Summary",
          .description = "What the run holds and where its time went, on one screen",
          .analyse = analyse_summary,
          .is_shareable = true,
          .reads_whole_run = true};
}

}  // namespace opscope
