#include "render/svg_plots.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "render/chart_axis.h"
#include "render/html_parts.h"
#include "render/human.h"
#include "render/terminal.h"

namespace opscope::html {
namespace {

constexpr double kPlotHeight = 200;
constexpr double kLineWidth = 1000;  // Lines are drawn this wide, and stretched.
constexpr size_t kMostStacks = 1000;
constexpr size_t kMostPoints = 5000;
constexpr size_t kCharactersAcross = 80;  // Of labels, in the narrowest plot.

double height_at(const Axis& axis, double value) { return kPlotHeight * (1 - axis.place(value)); }

Axis::Scale scale_of(bool logarithmic) { return logarithmic ? Axis::Scale::kLogarithmic : Axis::Scale::kRounded; }

std::string label_below(double place, int line, std::string_view text) {
  return fmt::format(R"(<text x="{:.2f}%" y="{}">{}</text>)", 100 * place, kPlotHeight + 17 * line, escaped(text));
}

std::string upright_line(double place, std::string_view style, double length = kPlotHeight) {
  return fmt::format(R"(<line class="{0}" x1="{1:.2f}%" x2="{1:.2f}%" y2="{2}"/>)", style, 100 * place, length);
}

std::string y_axis_markup(const Axis& axis, std::string_view title, bool on_right) {
  const std::string_view side = on_right ? R"(class="start" x="100%" dx="8")" : R"(class="end" x="-8")";
  std::string out;
  for (const Tick& tick : axis.ticks()) {
    const double y = kPlotHeight * (1 - tick.place);
    if (!on_right) out += fmt::format(R"(<line x2="100%" y1="{0:.1f}" y2="{0:.1f}"/>)", y);
    out += fmt::format(R"(<text {} y="{:.1f}">{}</text>)", side, y + 4, escaped(tick.label));
  }
  return out + fmt::format(R"(<text {} y="-12">{}</text>)", on_right ? R"(class="end" x="100%")" : R"(class="start")",
                           escaped(title));
}

std::string framed(const ChartData& data, const std::vector<Series>& series, const std::string& marks, bool two_axes) {
  return legend_markup(series) +
         fmt::format("<div class=\"plot{}\"><svg role=\"img\" aria-label=\"{}\" height=\"{}\">\n{}</svg></div>\n",
                     two_axes ? " two" : "", escaped(data.chart.title), kPlotHeight, marks);
}

// As many of `labels` as fit. With `may_wrap`, a long one goes on in the next line.
std::string spaced_labels(const std::vector<Tick>& labels, int line, bool may_wrap) {
  size_t longest = 0;
  for (const Tick& one : labels) longest = std::max(longest, display_width(one.label));
  const size_t width = std::min(longest, std::max<size_t>(kCharactersAcross / labels.size(), 11) - 1);
  const size_t stride = 1 + (labels.size() * (width + 1) - 1) / kCharactersAcross;
  std::string out;
  for (size_t index = 0; index < labels.size(); index += stride) {
    const std::string text = printable(labels[index].label);
    const size_t space = may_wrap && display_width(text) > width ? text.rfind(' ', width) : text.npos;
    out += label_below(labels[index].place, line, fitted(text.substr(0, space), width));
    if (space != text.npos) out += label_below(labels[index].place, line + 1, fitted(text.substr(space + 1), width));
  }
  return out;
}

std::string stack_labels(const ChartData& data, const std::vector<Bar>& bars) {
  const double slot = 1 / static_cast<double>(bars.size());
  std::vector<Tick> names, groups;
  std::string out;
  double place = 0, group_start = 0;
  for (const Bar& bar : bars) {
    names.push_back({place + slot / 2, data.text(bar.row, data.x)});
    place += slot;
    if (&bar != &bars.back() && (&bar + 1)->group == bar.group) continue;
    groups.push_back({(group_start + place) / 2, bar.group});
    if (&bar != &bars.back()) out += upright_line(place, "axis", kPlotHeight + 36);
    group_start = place;
  }
  const Column& x = data.table.columns[data.x];
  if (groups.size() == 1) groups.front().label = is_textual(x.unit) ? "" : x.label;
  return out + spaced_labels(names, 1, groups.front().label.empty()) + spaced_labels(groups, 2, false);
}

struct Point {
  double x = 0;
  double y = 0;
  size_t row = 0;
};

std::vector<Point> points_of(const ChartData& data, const Series& series) {
  std::vector<Point> points;
  for (const size_t row : series.rows) {
    const std::optional<double> x = data.number(row, data.x), y = data.number(row, series.column);
    if (x && y && (!data.chart.log_x || *x > 0) && (!data.chart.log_y || *y > 0)) points.push_back({*x, *y, row});
  }
  return points;
}

// Of the points at one place across, only the first, lowest, highest and last can be seen.
std::string line_markup(std::vector<Point> points, const Axis& across, const Axis& up, const Series& series,
                        bool as_steps) {
  std::ranges::stable_sort(points, {}, &Point::x);
  const auto place = [&](const Point& point) { return std::lround(kLineWidth * across.place(point.x)); };
  std::string path;
  for (auto first = points.begin(); first != points.end();) {
    const auto end = std::find_if(first, points.end(), [&](const Point& one) { return place(one) != place(*first); });
    const auto extremes = std::ranges::minmax_element(first, end, {}, &Point::y);
    if (as_steps && first != points.begin())
      path += fmt::format("{},{:.1f} ", place(*first), height_at(up, (first - 1)->y));
    for (const auto one : std::set{first, extremes.min, extremes.max, end - 1}) {
      path += fmt::format("{},{:.1f} ", place(*one), height_at(up, one->y));
    }
    first = end;
  }
  return fmt::format(R"(<svg viewBox="0 0 {} {}" preserveAspectRatio="none"><polyline stroke="{}" points="{}">)"
                     "<title>{}</title></polyline></svg>\n",
                     kLineWidth, kPlotHeight, series.colour, path, escaped(series.name));
}

std::string dots_markup(const ChartData& data, std::span<const Point> points, const Axis& across, const Axis& up,
                        const Series& series) {
  const std::vector<Column>& columns = data.table.columns;
  std::string out;
  for (const Point& point : points) {
    const std::string name =
        data.chart.label.empty() ? series.name : data.name(point.row, data.table.column_index(data.chart.label));
    const std::string tip = fmt::format("{}: {} {}, {} {}", name, columns[data.x].label, data.text(point.row, data.x),
                                        columns[series.column].label, data.text(point.row, series.column));
    out += fmt::format("<circle cx=\"{:.2f}%\" cy=\"{:.1f}\" r=\"3.5\" fill=\"{}\"><title>{}</title></circle>\n",
                       100 * across.place(point.x), height_at(up, point.y), series.colour, escaped(tip));
  }
  return out;
}

// Series of one unit share an axis: the first unit's on the left, the second's on the right.
struct UnitAxis {
  Unit unit = Unit::kNumber;
  Extent values;
  std::vector<std::string> labels;
};

size_t axis_for(std::vector<UnitAxis>& axes, const Column& column) {
  const size_t index = std::ranges::find(axes, column.unit, &UnitAxis::unit) - axes.begin();
  if (index == axes.size()) axes.push_back({column.unit});
  if (std::ranges::count(axes[index].labels, column.label) == 0) axes[index].labels.push_back(column.label);
  return index;
}

}  // namespace

std::string swatch(std::string_view colour) { return fmt::format("<i style=\"background:{}\"></i>", colour); }

std::string legend_markup(const std::vector<Series>& series) {
  constexpr size_t kMostNamed = 24;
  if (series.size() < 2) return "";
  std::string out = "<div class=\"legend\">";
  for (const Series& one : std::span(series).first(std::min(series.size(), kMostNamed))) {
    out += fmt::format("<span>{}{}</span>", swatch(one.colour), escaped(one.name));
  }
  if (series.size() > kMostNamed) out += fmt::format("<span>and {} more</span>", series.size() - kMostNamed);
  return out + "</div>\n";
}

std::string left_out_note(size_t count) {
  if (count == 0) return "";
  return fmt::format("<p class=\"note\">{} more are not drawn.</p>\n", grouped_digits(static_cast<int64_t>(count)));
}

std::string stacked_plot(const ChartData& data) {
  const Bars all = bars_of(data, kMostStacks);
  if (all.series.empty()) return "";
  Extent heights;
  if (!data.chart.log_y) heights.add(0);
  for (const Bar& bar : all.bars) {
    std::array<double, 2> ends{};  // Above zero, and below.
    for (const std::optional<double> value : bar.values) ends[value < 0 ? 1 : 0] += value.value_or(0);
    for (const double end : ends) {
      if (end > 0 || !data.chart.log_y) heights.add(end);
    }
  }
  const Unit unit = data.table.columns[all.series.front().column].unit;
  const Axis up(heights, unit, scale_of(data.chart.log_y));
  const double slot = 100 / static_cast<double>(all.bars.size()), width = std::min(slot * (slot < 1 ? 1 : 0.72), 12.0);
  std::string marks = y_axis_markup(up, "", false);
  double left = (slot - width) / 2;
  for (const Bar& bar : all.bars) {
    std::array<double, 2> ends{};
    for (size_t index = 0; index < all.series.size(); ++index) {
      const double value = bar.values[index].value_or(0);
      if (value == 0) continue;
      double& end = ends[value < 0 ? 1 : 0];
      const double from = height_at(up, end), to = height_at(up, end + value);
      end += value;
      const std::string tip = fmt::format("{} {}, {}: {}", bar.group, data.name(bar.row, data.x),
                                          all.series[index].name, figure_text(value, unit));
      marks += fmt::format(R"(<rect x="{:.2f}%" width="{:.2f}%" y="{:.1f}" height="{:.1f}" fill="{}">)"
                           "<title>{}</title></rect>\n",
                           left, width, std::min(from, to), std::abs(to - from), all.series[index].colour,
                           escaped(trim(tip)));
    }
    left += slot;
  }
  return framed(data, all.series, marks + stack_labels(data, all.bars), false) + left_out_note(all.left_out);
}

std::string xy_plot(const ChartData& data) {
  constexpr size_t kMostDotsOnALine = 40;
  const bool lines = data.chart.kind == ChartKind::kLines;
  const std::vector<Series> series = series_of(data, data.group);
  std::vector<std::vector<Point>> points;
  std::vector<UnitAxis> units;
  Extent xs;
  for (const Series& one : series) {
    const size_t axis = axis_for(units, data.table.columns[one.column]);
    Extent& ys = units[axis].values;
    if (!data.chart.log_y) ys.add(0);
    for (const Point& point : points.emplace_back(points_of(data, one))) {
      xs.add(point.x);
      ys.add(point.y);
    }
  }
  if (xs.empty()) return "";
  const Column& x = data.table.columns[data.x];
  const Axis across(xs, x.unit, lines && !data.chart.log_x ? Axis::Scale::kTight : scale_of(data.chart.log_x));
  std::string marks = label_below(0.5, 2, x.label);
  for (const Tick& tick : across.ticks())
    marks += upright_line(tick.place, "") + label_below(tick.place, 1, tick.label);
  std::vector<Axis> ups;
  for (const UnitAxis& one : units) {
    ups.emplace_back(one.values, one.unit, scale_of(data.chart.log_y));
    const bool legend_tells = units.size() == 1 && one.labels.size() > 1;
    if (ups.size() <= 2)
      marks += y_axis_markup(ups.back(), legend_tells ? "" : join(one.labels, ", "), ups.size() == 2);
  }
  size_t left_out = 0;
  for (size_t index = 0; index < series.size(); ++index) {
    const Axis& up = ups[axis_for(units, data.table.columns[series[index].column])];
    const std::span<const Point> own = points[index];
    // A level over time, such as memory in use, holds until it next changes.
    const Unit unit = data.table.columns[series[index].column].unit;
    const bool is_level =
        (x.unit == Unit::kNanos || x.unit == Unit::kCycles) && (unit == Unit::kBytes || unit == Unit::kCount);
    if (lines) marks += line_markup(points[index], across, up, series[index], is_level);
    if (lines && own.size() > kMostDotsOnALine) continue;
    const size_t drawn = std::min(own.size(), std::max(kMostPoints / series.size(), kMostDotsOnALine));
    marks += dots_markup(data, own.first(drawn), across, up, series[index]);
    left_out += own.size() - drawn;
  }
  return framed(data, series, marks, units.size() > 1) + left_out_note(left_out);
}

}  // namespace opscope::html
