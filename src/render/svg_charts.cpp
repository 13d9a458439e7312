#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/units.h"
#include "render/chart_axis.h"
#include "render/html_parts.h"
#include "render/svg_plots.h"

namespace opscope::html {
namespace {

constexpr size_t kMostBars = 60;

// `start` and `size` are shares of the width.
std::string strip(double start, double size, std::string_view colour, std::string_view tip, int radius) {
  return fmt::format(R"(<rect x="{:.2f}%" width="{:.2f}%" height="100%" rx="{}" fill="{}"><title>{}</title></rect>)",
                     100 * start, 100 * size, radius, colour, escaped(tip));
}

double size_of(const ChartData& data, size_t row) {
  return std::max(0.0, data.number(row, data.ys.front()).value_or(0));
}

double size_of(const ChartData& data, const std::vector<size_t>& rows) {
  double sum = 0;
  for (const size_t row : rows) sum += size_of(data, row);
  return sum;
}

std::string share_bar(const ChartData& data, const std::vector<size_t>& rows,
                      const std::vector<std::string_view>& colour_of_row) {
  const double whole = size_of(data, rows);
  std::string out = fmt::format(R"(<svg class="share" role="img" height="{}">)", data.group ? 16 : 30);
  double start = 0;
  for (const size_t row : rows) {
    if (size_of(data, row) == 0) continue;
    const double share = size_of(data, row) / whole;
    out += strip(start, share, colour_of_row[row], data.name(row, data.x) + ": " + data.text(row, data.ys.front()), 0);
    start += share;
  }
  return out + "</svg>\n";
}

std::string share_chart(const ChartData& data) {
  const std::vector<RowGroup> parts = rows_by(data, data.x);
  std::vector<std::string> names;
  double whole = 0;
  for (const RowGroup& part : parts) {
    names.push_back(part.name);
    whole += size_of(data, part.rows);
  }
  if (whole == 0) return "";
  const Unit unit = data.table.columns[data.ys.front()].unit;
  const std::vector<std::string_view> colours = colours_for(names);
  std::vector<std::string_view> colour_of_row(data.rows);
  std::string key, bars;
  for (size_t index = 0; index < parts.size(); ++index) {
    for (const size_t row : parts[index].rows) colour_of_row[row] = colours[index];
    const double size = size_of(data, parts[index].rows);
    if (index >= kMostBars) continue;
    key += fmt::format("<span>{}{}</span><span class=\"figure\">{}</span><b>{}</b>\n", swatch(colours[index]),
                       escaped(names[index]), unit == Unit::kPercent ? "" : figure_text(size, unit),
                       human_percent(100 * size / whole));
  }
  for (const RowGroup& group : rows_by(data, data.group)) {
    const std::string bar = share_bar(data, group.rows, colour_of_row);
    bars += data.group ? fmt::format("<span>{}</span>{}<span></span>", escaped(group.name), bar) : bar;
  }
  return fmt::format("<div{}>{}</div><div class=\"rows parts\">\n{}</div>\n", data.group ? " class=\"rows\"" : "", bars,
                     key);
}

std::string bar_chart(const ChartData& data) {
  const Bars all = bars_of(data, kMostBars);
  const bool logarithmic = data.chart.log_x || data.chart.log_y;
  const auto unit_of = [&](size_t series) { return data.table.columns[all.series[series].column].unit; };
  std::map<Unit, Extent> extents;
  for (const Bar& bar : all.bars) {
    for (size_t index = 0; index < bar.values.size(); ++index) {
      Extent& extent = extents[unit_of(index)];
      if (!logarithmic) extent.add(0);
      if (bar.values[index] && (!logarithmic || bar.values[index] > 0)) extent.add(*bar.values[index]);
    }
  }
  std::string rows;
  for (const Bar& bar : all.bars) {
    const std::string name = (bar.group.empty() ? "" : bar.group + " · ") + data.name(bar.row, data.x);
    std::string label = fmt::format("<span title=\"{}\">{}</span>",
                                    escaped(exact_text(data.table.rows[bar.row][data.x])), escaped(name));
    for (size_t index = 0; index < bar.values.size(); ++index) {
      const std::optional<double> value = bar.values[index];
      if (!value) continue;
      const Axis axis(extents[unit_of(index)], unit_of(index),
                      logarithmic ? Axis::Scale::kLogarithmic : Axis::Scale::kTight);
      const double from = axis.place(0), to = axis.place(*value);
      rows += fmt::format(
          "{}<svg role=\"img\" height=\"12\">{}</svg><span class=\"figure\">{}</span>\n", label,
          strip(std::min(from, to), std::abs(to - from), all.series[index].colour, all.series[index].name, 2),
          figure_text(*value, unit_of(index)));
      label = "<span class=\"more\"></span>";
    }
  }
  if (rows.empty()) return "";
  return legend_markup(all.series) + "<div class=\"rows\">\n" + rows + "</div>\n" +
         (logarithmic ? "<p class=\"note\">Logarithmic scale</p>\n" : "") + left_out_note(all.left_out);
}

std::string drawing(const ChartData& data) {
  switch (data.chart.kind) {
    case ChartKind::kShare:
      return share_chart(data);
    case ChartKind::kBars:
      return bar_chart(data);
    case ChartKind::kStackedBars:
      return stacked_plot(data);
    case ChartKind::kLines:
    case ChartKind::kScatter:
      return xy_plot(data);
  }
  return "";
}

}  // namespace

std::string chart_markup(const Chart& chart, const Table& table) {
  const std::string drawn = chart.y.empty() ? "" : drawing(ChartData(chart, table));
  if (drawn.empty()) return "";
  return fmt::format("<figure class=\"card\"><h3>{}</h3>\n{}</figure>\n", escaped(chart.title), drawn);
}

}  // namespace opscope::html
