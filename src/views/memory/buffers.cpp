#include "views/memory/buffers.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "views/common/table_edits.h"
#include "views/common/visit.h"
#include "views/memory/map_tables.h"
#include "views/memory/peak.h"

namespace opscope {
namespace {

std::vector<uint32_t> all_places(size_t count) {
  std::vector<uint32_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  return places;
}

std::vector<Table> map_tables(const Profile& profile) {
  const MemoryMap& map = map_or_empty(profile);
  std::vector<Table> tables;
  tables.push_back(operations_table(profile, map));
  tables.push_back(mapped_tensors_table("mapped_tensors", profile, map, all_places(map.tensors.size())));
  tables.push_back(blocks_table("buffers", profile, map, all_places(map.blocks.size())));
  return tables;
}

Report analyse_buffers(const Request& request) {
  Report report;
  MapHeadline headline;
  Value highest_rank;
  reduce_profiles(
      request, request.run(),
      [](const Scope& scope) { return std::pair(map_tables(scope.profile()), MapHeadline(scope.profile())); },
      [&](std::pair<std::vector<Table>, MapHeadline> part) {
        const std::vector<Row>& own = part.first.front().rows;
        if (!own.empty() && (highest_rank.is_null() || part.second.peak > headline.peak))
          highest_rank = own.front().front();
        merge_tables(std::move(part.first), report.tables);
        headline.merge(part.second);
      });
  report.facts = headline.facts;
  report.findings = headline.findings;
  Table &operations = report.tables[0], &tensors = report.tables[1];
  keep_matching_rows(operations, request.text("search"), {"name", "kernels", "source", "error"});
  // Pictures show the rank that comes first, which must be the one that the facts are of.
  const auto is_charted = [&](const Row& row) { return row.front() == highest_rank; };
  const auto others = std::stable_partition(operations.rows.begin(), operations.rows.end(), is_charted);
  if (others != operations.rows.begin()) {
    report.charts.push_back({.kind = ChartKind::kLines,
                             .title = "The fullest core during each operation" +
                                      (others == operations.rows.end() ? "" : " of rank " + exact_text(highest_rank)),
                             .table = "operations",
                             .x = "id",
                             .y = {"peak_bytes", "circular_buffer_bytes", "live_bytes", "stale_bytes"},
                             .label = "name",
                             .limit = static_cast<size_t>(others - operations.rows.begin())});
  }
  keep_matching_rows(tensors, request.text("search"), {"shape", "dtype", "space", "placement"});
  tensors.sort({descending("stale_operations"), descending("bytes")});
  tensors.text_rows = 10;
  report.tables[2].text_rows = 0;
  for (Table& table : report.tables) hide_idle_columns(table, {"rank", "device"});
  return report;
}

}  // namespace

MapHeadline::MapHeadline(const Profile& profile)
    : facts(core_peak_facts(profile)), findings(memory_map_findings(profile)) {
  if (const std::optional<CorePeak> highest = highest_core_peak(map_or_empty(profile)))
    peak = highest->point.load.total();
}

void MapHeadline::merge(const MapHeadline& other) {
  const bool is_higher = other.peak > peak;
  for (const Finding& finding : other.findings) {
    const auto same = std::ranges::find(findings, finding.rule, &Finding::rule);
    if (same == findings.end()) {
      findings.push_back(finding);
    } else if (is_higher) {
      *same = finding;
    }
  }
  if (is_higher) std::tie(peak, facts) = std::tie(other.peak, other.facts);
}

View buffers_view() {
  return {
      .name = "buffers",
      .title = "Buffers",
      .description = "On-chip memory across a model: each operation's peak on the fullest core, tensors and buffers",
      .options = {{"search", OptionType::kText, "Only operations and tensors that mention this"}},
      .needs = {Facet::kMemoryMap},
      .analyse = analyse_buffers,
      .selects = Selects::kRanksOnly};
}

}  // namespace opscope
