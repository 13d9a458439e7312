#include "server/chart_rows.h"

#include <algorithm>
#include <map>

namespace opscope {
namespace {

constexpr size_t kMostPointsOfLine = 4000;
constexpr size_t kMostChartRows = 20'000;

using RowList = std::vector<size_t>;

RowList rows_in_range(const Table& table, const RowList& rows, size_t x, AxisRange range, bool with_neighbours) {
  const auto position = [&](size_t at) { return table.rows[rows[at]][x].number(); };
  RowList kept;
  for (size_t at = 0; at < rows.size(); ++at) {
    const size_t before = with_neighbours && at > 0 ? at - 1 : at;
    const size_t after = with_neighbours && at + 1 < rows.size() ? at + 1 : at;
    if (position(after).value_or(range.from) >= range.from && position(before).value_or(range.to) <= range.to) {
      kept.push_back(rows[at]);
    }
  }
  return kept;
}

RowList thinned_line(const Table& table, const RowList& line, const std::vector<std::string>& y) {
  if (line.size() <= kMostPointsOfLine) return line;
  RowList kept = {line.front(), line.back()};
  for (const std::string& name : y) {
    const size_t column = table.column_index(name), stretches = (kMostPointsOfLine - 2) / (2 * y.size());
    for (size_t stretch = 0; stretch < stretches; ++stretch) {
      const auto ends = std::ranges::minmax_element(line.begin() + stretch * line.size() / stretches,
                                                    line.begin() + (stretch + 1) * line.size() / stretches, {},
                                                    [&](size_t row) { return table.rows[row][column].number(); });
      kept.insert(kept.end(), {*ends.min, *ends.max});
    }
  }
  return kept;
}

}  // namespace

ChartRows chart_rows(const Chart& chart, const Table& table, AxisRange range) {
  ChartRows result;
  std::vector<std::string> names = {chart.x, chart.series, chart.label};
  names.insert(names.begin() + 1, chart.y.begin(), chart.y.end());
  for (const MarkReference& reference : chart.references) {
    for (const auto& key : reference.keys) names.push_back(key.first);
  }
  for (const std::string& name : names) {
    if (!name.empty() && std::ranges::count(result.columns, table.column_index(name)) == 0) {
      result.columns.push_back(table.column_index(name));
    }
  }
  const bool is_lines = chart.kind == ChartKind::kLines, split = is_lines && !chart.series.empty();
  const size_t series = split ? table.column_index(chart.series) : 0;
  std::map<std::string, RowList> groups;
  for (size_t row = 0; row < table.rows.size() && (chart.limit == 0 || row < chart.limit); ++row) {
    groups[split ? exact_text(table.rows[row][series]) : ""].push_back(row);
  }
  for (const auto& group : groups) {
    RowList rows = rows_in_range(table, group.second, table.column_index(chart.x), range, is_lines);
    result.total_rows += rows.size();
    is_lines ? void(rows = thinned_line(table, rows, chart.y)) : rows.resize(std::min(rows.size(), kMostChartRows));
    result.rows.insert(result.rows.end(), rows.begin(), rows.end());
  }
  std::ranges::sort(result.rows);
  result.rows.erase(std::unique(result.rows.begin(), result.rows.end()), result.rows.end());
  return result;
}

}  // namespace opscope
