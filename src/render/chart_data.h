#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/report.h"

// From the rows that a chart names to the things that get a colour, by the same rules as the workbench's charts.

namespace opscope::html {

struct ChartData {
  ChartData(const Chart& of, const Table& from);

  // Short, as a table shows it; and the same, but a bare number says what it is: "Rank 3".
  std::string text(size_t row, size_t column) const;
  std::string name(size_t row, size_t column) const;
  std::string group_name(size_t row) const { return group ? name(row, *group) : ""; }
  // Null unless it is finite.
  std::optional<double> number(size_t row, size_t column) const;

  const Chart& chart;
  const Table& table;
  size_t rows = 0;
  size_t x = 0;
  std::vector<size_t> ys;
  std::optional<size_t> group;  // The series column, unless it has one value and so tells nothing apart.
};

struct RowGroup {
  std::string name;
  std::vector<size_t> rows;
};
// The chart's rows by that column's value, in order of first appearance; without a column, all in one.
std::vector<RowGroup> rows_by(const ChartData& data, std::optional<size_t> column);

struct Series {
  std::string name;
  std::string_view colour;
  size_t column = 0;
  std::vector<size_t> rows;  // Those with a known value.
};
// One for each y column and each value of `group`. One without any known value is left out.
std::vector<Series> series_of(const ChartData& data, std::optional<size_t> group);

// Each name's standing colour where it has one, and no colour twice while any is left.
std::vector<std::string_view> colours_for(const std::vector<std::string>& names);

struct Bar {
  size_t row = 0;
  std::string group;
  std::vector<std::optional<double>> values;  // For each series.
};
struct Bars {
  std::vector<Series> series;
  std::vector<Bar> bars;
  size_t left_out = 0;
};
// With one y column, the series column colours the parts of a bar, and rows that share an x share a bar. With several,
// those are the colours, and the series column gathers bars into groups.
Bars bars_of(const ChartData& data, size_t most);

}  // namespace opscope::html
