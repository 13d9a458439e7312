#include "views/cluster/cluster.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "views/cluster/absentees.h"
#include "views/cluster/late_ranks.h"
#include "views/cluster/network.h"
#include "views/cluster/rank_tables.h"
#include "views/cluster/stragglers.h"
#include "views/common/shared_visit.h"
#include "views/common/table_edits.h"

namespace opscope {
namespace {

// Nobody is late as a rule, but one rank may still have caused most of the waiting.
std::string no_straggler_text(const Cluster& cluster, const Table& ranks) {
  constexpr std::string_view kNone = "none: no rank comes last consistently";
  const auto caused = [&](const Row& row) { return *row[ranks.column_index("caused_wait_ns")].number(); };
  double total = 0;
  for (const Row& row : ranks.rows) total += caused(row);
  const Row& worst = *std::ranges::max_element(ranks.rows, {}, caused);
  if (ranks.rows.size() <= 2 || 2 * caused(worst) <= total) return std::string(kNone);
  const std::map<int64_t, Lateness> late = lateness_by_rank(cluster);
  const auto own = late.find(*worst.front().integer());
  return fmt::format("{}, though rank {} caused {} of the waiting{}", kNone, exact_text(worst.front()),
                     human_percent(100 * caused(worst) / total),
                     own == late.end() ? "" : ": " + reason_for(own->second).why);
}

std::vector<Fact> cluster_facts(const Cluster& cluster, const Report& report, const Selection& selection) {
  const bool lacks_groups = cluster.matching.calls_in_unknown_groups > 0;
  if (cluster.calls.empty() || (cluster.matching.calls.empty() && !lacks_groups)) return {};
  const int64_t shared =
      std::ranges::count_if(cluster.matching.calls, [](const MatchedCall& call) { return call.parts.size() > 1; });
  const Table& ranks = report.tables.front();
  std::vector<std::string> stragglers;
  for (const Finding& finding : report.findings) {
    if (finding.rule == "cluster.straggler") stragglers.push_back(fmt::format("rank {}", *finding.rank));
  }
  double waited = 0, time = 0;
  for (size_t row = 0; row < ranks.rows.size(); ++row) {
    if (selection.has_rank(*ranks.at(row, "rank").integer())) waited += ranks.at(row, "waited_ns").number().value_or(0);
  }
  for (const RankCalls& rank : cluster.calls) {
    if (selection.has_rank(rank.rank)) time += static_cast<double>(periods_of(rank.steps).length());
  }
  const int64_t stages = std::ranges::max(cluster.stages) + 1;
  return {{"Straggler", lacks_groups && stragglers.empty() ? "cannot tell: collectives do not name their group"
                        : shared == 0                      ? "cannot tell: no collective is in two of the profiles"
                        : stragglers.empty()               ? no_straggler_text(cluster, ranks)
                                                           : join(stragglers, ", ")},
          {"Ranks", fmt::format("{}{}", grouped_digits(std::ssize(ranks.rows)),
                                stages > 1 ? fmt::format(", in {} pipeline stages", stages) : "")},
          {"Collectives", fmt::format("{} matched across ranks", grouped_digits(shared))},
          {"Waiting", shared == 0 ? "cannot tell"
                                  : fmt::format("{} of step time", human_percent(time > 0 ? 100 * waited / time : 0))}};
}

void keep_selected_ranks(Table& table, const Selection& selection) {
  std::vector<size_t> columns;
  for (size_t index = 0; index < table.columns.size(); ++index) {
    const std::string& name = table.columns[index].name;
    if (name == "rank" || name == "source_rank" || name == "destination_rank") columns.push_back(index);
  }
  std::erase_if(table.rows, [&](const Row& row) {
    return !columns.empty() &&
           std::ranges::none_of(columns, [&](size_t index) { return selection.has_rank(*row[index].integer()); });
  });
}

// The tables show what is selected. The findings rest on all of the run.
Report analyse_cluster(const Request& request) {
  const bool is_part = !request.selection.steps.empty() || request.selection.range;
  using Digests = std::pair<RankDigest, std::optional<RankDigest>>;
  std::vector<RankDigest> of_run, of_part;
  reduce_shared(
      request, request.run(),
      [&](const Scope& scope) {
        return Digests{rank_digest(scope.whole()),
                       is_part ? std::optional(rank_digest(scope.whole_steps())) : std::nullopt};
      },
      [&](Digests digests) {
        of_run.push_back(std::move(digests.first));
        if (digests.second) of_part.push_back(std::move(*digests.second));
      });
  const Cluster cluster(std::move(of_run)), part(std::move(of_part));
  const Cluster& shown = is_part ? part : cluster;
  Report report{.tables = rank_tables(shown)};
  report.tables.insert(report.tables.begin() + 1, {bandwidth_table(shown), matrix_table(shown)});
  report.tables.push_back(lateness_table(shown));
  for (const std::vector<Finding>& some :
       {straggler_findings(cluster, kStragglerShare), slow_link_findings(cluster, kSlowLinkShare),
        stall_findings(cluster, kStallFactor), expert_findings(cluster, kExpertShare), absentee_findings(cluster),
        late_rank_findings(cluster, kLateShare), stage_findings(cluster, kStageShare)}) {
    report.findings.insert(report.findings.end(), some.begin(), some.end());
  }
  report.facts = cluster_facts(shown, report, request.selection);
  report.warnings = unknown_group_warnings(request.run().path, cluster.matching.calls_in_unknown_groups);
  for (Table& table : report.tables) keep_selected_ranks(table, request.selection);
  Table& ranks = report.tables.front();
  if (ranks.rows.size() > ranks.text_rows) ranks.sort({descending("caused_wait_ns")});
  for (Table& table : report.tables) hide_idle_columns(table);
  hide_empty_tables(report.tables);
  if (!ranks.rows.empty() && !ranks.at(0, "waited_ns").is_null())
    report.charts = {
        {.title = "Waiting by rank", .table = "ranks", .x = "rank", .y = {"caused_wait_ns", "waited_ns"}, .limit = 8}};
  return report;
}

}  // namespace

View cluster_view() {
  return {.name = "cluster",
          .title = "Cluster",
          .description = "Which rank holds the others up and why; bandwidth, slow links and pipeline bubbles",
          .needs = {Facet::kCollectives},
          .analyse = analyse_cluster,
          .is_shareable = true,
          .selects = Selects::kWholeSteps,
          .reads_whole_run = true};
}

}  // namespace opscope
