#include "report/cycles.h"

#include <fmt/core.h>

#include <array>
#include <cctype>

#include "base/units.h"

namespace opscope {
namespace {

std::string cycles_name(const std::string& name) {
  return name.ends_with("_ns") ? name.substr(0, name.size() - 2) + "cycles" : name;
}

bool is_word_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

// Both ladders climb by thousands, so what human_duration() wrote keeps its digits.
void reword_durations(std::string& text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kRungs = {
      {{" ns", " cyc"}, {" µs", " kcyc"}, {" ms", " Mcyc"}, {" s", " Gcyc"}}};
  for (const auto& [time, cycles] : kRungs) {
    for (size_t at = text.find(time, 1); at != std::string::npos; at = text.find(time, at + 1)) {
      const bool follows_digit = std::isdigit(static_cast<unsigned char>(text[at - 1])) != 0;
      if (follows_digit && !is_word_letter(text[at + time.size()])) text.replace(at, time.size(), cycles);
    }
  }
}

void relabel_finding(Finding& finding) {
  reword_durations(finding.title);
  reword_durations(finding.advice);
  for (auto& entry : finding.evidence) entry.first = cycles_name(entry.first);
  if (!finding.saving) return;
  finding.title += fmt::format(" ({})", saving_phrase(finding, human_cycles(static_cast<double>(*finding.saving))));
  finding.evidence.emplace_back("saving_cycles", *finding.saving);
  finding.saving.reset();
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
  reword_durations(table.title);
  reword_durations(table.note);
  for (size_t index = 0; index < table.columns.size(); ++index) {
    const Column& column = table.columns[index];
    const bool is_rate = column.unit == Unit::kBytesPerSecond || column.unit == Unit::kFlopsPerSecond;
    const bool is_sentence = column.name == "title" || column.name == "advice";
    for (Row& row : table.rows) {
      Value& cell = row[index];
      if (is_rate) cell = Value();
      if (column.name == "unit" && cell == unit_name(Unit::kNanos)) cell = unit_name(Unit::kCycles);
      if (!is_sentence || cell.text() == nullptr) continue;
      std::string sentence = *cell.text();
      reword_durations(sentence);
      cell = std::move(sentence);
    }
  }
}

void relabel_as_cycles(Report& report) {
  for (Table& table : report.tables) relabel_as_cycles(table);
  for (Fact& fact : report.facts) reword_durations(fact.text);
  for (Finding& finding : report.findings) relabel_finding(finding);
  for (Chart& chart : report.charts) {
    reword_durations(chart.title);
    chart.x = cycles_name(chart.x);
    for (std::string& name : chart.y) name = cycles_name(name);
  }
}

}  // namespace opscope
