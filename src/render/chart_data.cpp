#include "render/chart_data.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/text.h"
#include "render/human.h"
#include "render/symbol.h"

namespace opscope::html {
namespace {

constexpr std::array<std::string_view, 10> kPalette = {"#4c7cf0", "#f09a3e", "#2bb3a3", "#9b6fe3", "#e5636b",
                                                       "#6cb552", "#e07bb8", "#d9b52f", "#4db4e6", "#a98262"};
constexpr std::string_view kGrey = "#a3acba";

std::string_view standing_colour(const std::string& name) {
  static const std::vector<std::pair<std::string_view, std::vector<std::string_view>>> kMeanings = {
      {kGrey, {"idle", "other", "(other)", "unexplained"}},
      {kPalette[0], {"forward", "comput"}},
      {kPalette[1], {"data load", "dataload", "comm", "exposed comm"}},
      {kPalette[2], {"optimi", "memory", "cop", "exposed memory", "exposed cop"}},
      {kPalette[3], {"backward"}}};
  const std::string lowered = lower(name);
  for (const auto& meaning : kMeanings) {
    const auto begins = [&](std::string_view start) { return lowered.starts_with(start); };
    if (std::ranges::any_of(meaning.second, begins)) return meaning.first;
  }
  return {};
}

}  // namespace

ChartData::ChartData(const Chart& of, const Table& from)
    : chart(of),
      table(from),
      rows(of.limit > 0 ? std::min(of.limit, from.rows.size()) : from.rows.size()),
      x(from.column_index(of.x)) {
  for (const std::string& y : chart.y) ys.push_back(table.column_index(y));
  if (chart.series.empty()) return;
  const size_t column = table.column_index(chart.series);
  for (size_t row = 1; row < rows && !group; ++row) {
    if (table.rows[row][column] != table.rows[0][column]) group = column;
  }
}

std::string ChartData::text(size_t row, size_t column) const {
  constexpr size_t kLongestSymbol = 60;
  const Unit unit = table.columns[column].unit;
  const std::string whole = human_value(table.rows[row][column], unit);
  return unit == Unit::kSymbol ? short_symbol(whole, kLongestSymbol) : whole;
}

std::string ChartData::name(size_t row, size_t column) const {
  const bool is_bare = table.columns[column].unit == Unit::kId && !table.rows[row][column].is_null();
  return is_bare ? table.columns[column].label + " " + text(row, column) : text(row, column);
}

std::optional<double> ChartData::number(size_t row, size_t column) const {
  const std::optional<double> value = table.rows[row][column].number();
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::vector<RowGroup> rows_by(const ChartData& data, std::optional<size_t> column) {
  std::vector<RowGroup> groups;
  std::map<std::string, size_t> places;
  for (size_t row = 0; row < data.rows; ++row) {
    const auto found = places.try_emplace(column ? exact_text(data.table.rows[row][*column]) : "", groups.size());
    if (found.second) groups.push_back({column ? data.name(row, *column) : ""});
    groups[found.first->second].rows.push_back(row);
  }
  return groups;
}

std::vector<Series> series_of(const ChartData& data, std::optional<size_t> group) {
  std::vector<Series> all;
  std::vector<std::string> names;
  for (const RowGroup& members : rows_by(data, group)) {
    for (const size_t y : data.ys) {
      const std::string& label = data.table.columns[y].label;
      Series series{!group               ? label
                    : data.ys.size() > 1 ? members.name + " · " + label
                                         : members.name,
                    {},
                    y,
                    members.rows};
      std::erase_if(series.rows, [&](size_t row) { return !data.number(row, y); });
      if (series.rows.empty()) continue;
      names.push_back(series.name);
      all.push_back(std::move(series));
    }
  }
  const std::vector<std::string_view> colours = colours_for(names);
  for (size_t index = 0; index < all.size(); ++index) all[index].colour = colours[index];
  return all;
}

std::vector<std::string_view> colours_for(const std::vector<std::string>& names) {
  std::vector<std::string_view> colours, unused(kPalette.begin(), kPalette.end());
  unused.push_back(kGrey);
  for (const std::string& name : names) {
    const std::string_view standing = standing_colour(name);
    colours.push_back(std::erase(unused, standing) > 0 ? standing : "");
  }
  std::erase(unused, kGrey);
  size_t next = 0;
  for (std::string_view& colour : colours) {
    if (colour.empty()) colour = unused[next++ % unused.size()];
  }
  return colours;
}

Bars bars_of(const ChartData& data, size_t most) {
  const bool coloured_by_group = data.group && data.ys.size() == 1;
  Bars result{series_of(data, coloured_by_group ? data.group : std::nullopt)};
  std::vector<size_t> bar_of_row(data.rows);
  for (const RowGroup& members : rows_by(data, coloured_by_group ? data.x : data.group)) {
    for (const size_t row : members.rows) {
      if (!coloured_by_group || row == members.rows.front()) {
        result.bars.push_back({row, coloured_by_group ? "" : members.name});
      }
      bar_of_row[row] = result.bars.size() - 1;
    }
  }
  result.left_out = result.bars.size() - std::min(result.bars.size(), most);
  result.bars.resize(result.bars.size() - result.left_out);
  for (Bar& bar : result.bars) bar.values.resize(result.series.size());
  for (size_t index = 0; index < result.series.size(); ++index) {
    for (const size_t row : result.series[index].rows) {
      if (bar_of_row[row] >= result.bars.size()) continue;
      std::optional<double>& value = result.bars[bar_of_row[row]].values[index];
      value = value.value_or(0) + *data.number(row, result.series[index].column);
    }
  }
  return result;
}

}  // namespace opscope::html
