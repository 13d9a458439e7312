#include "report/cycles.h"

#include <fmt/core.h>

#include "base/units.h"

namespace opscope {
namespace {

std::string cycles_name(const std::string& name) {
  return name.ends_with("_ns") ? name.substr(0, name.size() - 2) + "cycles" : name;
}

void relabel_finding(Finding& finding) {
  for (auto& entry : finding.evidence) entry.first = cycles_name(entry.first);
  std::optional<Nanos>& saving = finding.saving ? finding.saving : finding.at_most;
  if (!saving) return;
  finding.title += fmt::format(" ({})", saving_phrase(finding, human_cycles(static_cast<double>(*saving))));
  finding.evidence.emplace_back(finding.saving ? "saving_cycles" : "at_most_cycles", *saving);
  saving.reset();
}

}  // namespace

std::vector<Column> in_cycles(std::vector<Column> columns) {
  for (Column& column : columns) {
    if (column.unit != Unit::kNanos) continue;
    column.name = cycles_name(column.name);
    column.unit = Unit::kCycles;
  }
  return columns;
}

void relabel_as_cycles(Table& table) {
  table.columns = in_cycles(std::move(table.columns));
  for (size_t index = 0; index < table.columns.size(); ++index) {
    const Column& column = table.columns[index];
    const bool is_rate = column.unit == Unit::kBytesPerSecond || column.unit == Unit::kFlopsPerSecond;
    for (Row& row : table.rows) {
      Value& cell = row[index];
      if (is_rate) cell = Value();
      if (column.name == "unit" && cell == unit_name(Unit::kNanos)) cell = unit_name(Unit::kCycles);
    }
  }
}

void relabel_as_cycles(Report& report) {
  for (Table& table : report.tables) relabel_as_cycles(table);
  for (Finding& finding : report.findings) relabel_finding(finding);
  for (Chart& chart : report.charts) {
    chart.x = cycles_name(chart.x);
    for (std::string& name : chart.y) name = cycles_name(name);
  }
}

}  // namespace opscope
