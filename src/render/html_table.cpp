#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "render/html_parts.h"
#include "render/human.h"
#include "render/symbol.h"

namespace opscope::html {
namespace {

constexpr size_t kRowsAtFirst = 15;  // The rest wait in a template, which costs the browser no layout.
constexpr size_t kLongestPlainText = 48;
constexpr size_t kLongestSymbol = 90;

struct ShownColumn {
  size_t index = 0;
  double bar_scale = 0;  // The value that fills the cell; 0 for no bars.
};

// A column of nothing but nulls is left out. The first additive time, size or share gets bars.
std::vector<ShownColumn> shown_columns(const Table& table) {
  std::vector<ShownColumn> shown;
  bool has_bars = table.rows.size() < 2;
  for (size_t index = 0; index < table.columns.size(); ++index) {
    if (std::ranges::all_of(table.rows, [&](const Row& row) { return row[index].is_null(); })) continue;
    shown.push_back({index});
    const Column& column = table.columns[index];
    if (has_bars || !column.has(kAdditive) || column.has(kDetail) || column.unit == Unit::kCount) continue;
    for (const Row& row : table.rows) {
      const double size = std::abs(row[index].number().value_or(0));
      if (std::isfinite(size)) shown.back().bar_scale = std::max(shown.back().bar_scale, size);
    }
    has_bars = shown.back().bar_scale > 0;
  }
  return shown;
}

std::string cell_markup(const Value& value, Unit unit, double bar_scale) {
  const std::string text = human_value(value, unit);
  if (value.is_null()) return fmt::format("<td class=\"none{}\">{}", is_textual(unit) ? " text" : "", text);
  if (const std::optional<double> number = value.number()) {
    const bool has_bar = bar_scale > 0 && std::isfinite(*number);
    return fmt::format("<td data-v=\"{}\"{}>{}", exact_text(value),
                       has_bar ? fmt::format(" style=\"--bar:{:.0f}%\"", 100 * std::abs(*number) / bar_scale) : "",
                       text);
  }
  if (text.size() <= kLongestPlainText) return "<td class=\"text\">" + escaped(text);
  return fmt::format("<td class=\"text\" title=\"{}\">{}", escaped(text),
                     escaped(unit == Unit::kSymbol ? short_symbol(text, kLongestSymbol) : text));
}

std::string grid_markup(const Table& table, size_t rows) {
  const std::vector<ShownColumn> shown = shown_columns(table);
  std::string out = "<div class=\"scroll\"><table>\n<thead><tr>";
  for (const ShownColumn one : shown) {
    const Column& column = table.columns[one.index];
    out += fmt::format("<th{} title=\"{}\"><button>{}</button>", is_textual(column.unit) ? " class=\"text\"" : "",
                       escaped(column.name), escaped(column.label.empty() ? column.name : column.label));
  }
  out += "</thead>\n<tbody>\n";
  for (size_t row = 0; row < rows; ++row) {
    out += row == kRowsAtFirst ? "<template><tr>" : "<tr>";
    for (const ShownColumn one : shown) {
      out += cell_markup(table.rows[row][one.index], table.columns[one.index].unit, one.bar_scale);
    }
    out += "</tr>\n";
  }
  return out + (rows > kRowsAtFirst ? "</template>" : "") + "</tbody></table></div>\n";
}

}  // namespace

std::string table_markup(const Table& table, size_t most_rows) {
  const size_t rows = std::min(table.rows.size(), most_rows);
  std::string out =
      fmt::format("<details class=\"card table\" data-table=\"{}\"{}><summary>{} <small>{}</small></summary>\n",
                  escaped(table.name), table.text_rows > 0 ? " open" : "", escaped(table.title),
                  counted(std::ssize(table.rows), "row"));
  if (rows > 0) out += grid_markup(table, rows);
  if (rows > kRowsAtFirst) {
    out +=
        "<p class=\"tools\" hidden><input type=\"search\" placeholder=\"Filter\" aria-label=\"Filter\">"
        "<span></span><button>Show more</button></p>\n";
  }
  if (rows < table.rows.size()) {
    out += fmt::format("<p class=\"note\">This page holds the first {} rows. The xlsx report holds them all.</p>\n",
                       grouped_digits(static_cast<int64_t>(rows)));
  }
  const std::string note = table.note.empty() && rows == 0 ? "Nothing to show." : table.note;
  if (!note.empty()) out += fmt::format("<p class=\"note\">{}</p>\n", escaped(note));
  return out + "</details>\n";
}

}  // namespace opscope::html
