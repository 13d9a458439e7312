#include <algorithm>

#include "render/render.h"
#include "render/workbook.h"

namespace opscope {
namespace {

class SheetWriter {
 public:
  void add(const Table& table) {
    size_t first = 0;
    do {
      const size_t count = std::min(table.rows.size() - first, Workbook::kRowsPerSheet - 1);
      add_sheet(table, {table.rows.data() + first, count});
      first += count;
    } while (first < table.rows.size());
  }
  std::string finish() { return workbook_.finish(); }

 private:
  void add_sheet(const Table& table, std::span<const Row> rows) {
    constexpr size_t kSampledRows = 200, kWidestColumn = 70;
    workbook_.add_sheet(table.name);
    for (size_t column = 0; column < table.columns.size(); ++column) {
      size_t width = table.columns[column].name.size() + 4;  // Room for the filter's button.
      for (const Row& row : rows.first(std::min(rows.size(), kSampledRows))) {
        const size_t digits = row[column].real() ? 10 : exact_text(row[column]).size();
        width = std::max(width, 2 + (row[column].integer() ? digits * 4 / 3 : digits));
      }
      workbook_.set_width(column, static_cast<double>(std::min(width, kWidestColumn)));
      workbook_.write(0, column, table.columns[column].name, header_);
    }
    workbook_.set_header(1, table.columns.size(), rows.size() + 1);
    for (size_t row = 0; row < rows.size(); ++row) {
      for (size_t column = 0; column < table.columns.size(); ++column) {
        workbook_.write(row + 1, column, rows[row][column], style_of(table.columns[column].unit));
      }
    }
  }

  Workbook::Style style_of(Unit unit) const {
    if (unit == Unit::kPercent) return percent_;
    const bool whole = unit == Unit::kNanos || unit == Unit::kCycles || unit == Unit::kCount ||
                       (unit >= Unit::kBytes && unit <= Unit::kFlopsPerSecond);
    return whole ? grouped_ : Workbook::kPlain;
  }

  Workbook workbook_;
  Workbook::Style header_ = workbook_.add_style({.bold = true, .fill = 0xDDE6F5});
  Workbook::Style grouped_ = workbook_.add_style({.number_format = "#,##0"});
  Workbook::Style percent_ = workbook_.add_style({.number_format = "0.0\"%\""});
};

}  // namespace

std::string render_xlsx(const Report& report, const RenderOptions& /*options*/) {
  Table findings{.name = "findings",
                 .columns = {{"rule"},
                             {"title"},
                             {"advice"},
                             {"rank", Unit::kId},
                             {"saving_ns", Unit::kNanos},
                             {"saving_is_bound", Unit::kBoolean}}};
  for (const Finding& one : report.findings) {
    findings.add_row({one.rule, one.title, one.advice, one.rank, one.saving, one.saving_is_bound});
  }
  Table warnings{.name = "warnings",
                 .columns = {{"code"}, {"file"}, {"count", Unit::kCount}, {"message"}, {"offset", Unit::kCount}}};
  for (const Warning& one : report.warnings) warnings.add_row({one.code, one.file, one.count, one.message, one.offset});
  Table about{.name = "about", .columns = {{"label"}, {"text"}}, .rows = {{"Report", report.title}}};
  for (const Fact& fact : report.facts) about.add_row({fact.label, fact.text});

  SheetWriter sheets;
  for (const Table& table : report.tables) sheets.add(table);
  for (const Table* extra : {&findings, &warnings, &about}) {
    if (!extra->rows.empty()) sheets.add(*extra);
  }
  return sheets.finish();
}

}  // namespace opscope
