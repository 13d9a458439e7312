#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/nanos.h"
#include "base/warning.h"
#include "report/reference.h"
#include "report/table.h"

namespace opscope {

// A line at the head of a report, such as "Steps: 5, mean 116 ms". It is for people; programs read the tables.
struct Fact {
  std::string label;
  std::string text;
};

enum class ChartKind : uint8_t {
  kShare,        // One bar, split among the rows by y[0]. The only kind that text output draws.
  kBars,         // Horizontal bars, one group for each row.
  kStackedBars,  // A vertical bar for each row, stacked from the y columns.
  kLines,        // A line for each y column over a numeric x.
  kScatter,      // A point for each row and y column over a numeric x.
};

// A picture of one of the report's tables. It only names columns, so every renderer can draw it.
struct Chart {
  ChartKind kind = ChartKind::kBars;
  std::string title;
  std::string table;
  std::string x;
  std::vector<std::string> y;
  std::string series;  // If set, rows that share this column's value belong together: a line, a colour, a group.
  std::string label;   // If set, this column names a point.
  std::string view;    // If set, the view that has this table and more on its subject.
  size_t limit = 0;    // If set, only this many of the first rows are drawn.
  bool log_x = false;
  bool log_y = false;
  std::vector<MarkReference> references;
  std::vector<int64_t> steps;  // If it covers only some steps, these; its marks lead to pages that cover the same.
};

// Something that the user should act on.
struct Finding {
  std::string rule;
  std::string title;
  std::string advice;
  std::optional<int64_t> rank;
  std::optional<Nanos> saving;  // Per step, unless it is a total.
  std::vector<std::pair<std::string, Value>> evidence;
  bool saving_is_bound = false;  // It is the most that could be saved, not a prediction.
  bool is_minor = false;         // Displays fold it away.
  bool saving_is_total = false;  // It is for all that was analysed, as where there are no steps.
  bool saving_is_guess = false;  // The bound assumes a best case, and no loss was measured.
  // A guess that would outrank a measured cause is kept here, in place of `saving`.
  std::optional<Nanos> at_most;
  FindingReferences references;
  bool stops_job = false;  // Such as running out of memory. It comes before every saving.
};

// "saves at most 3 ms a step", where `amount` is the saving as people read it.
std::string saving_phrase(const Finding& finding, std::string_view amount);

// What every view returns and every renderer takes. The first table is the main one.
struct Report {
  std::string title;
  std::string selection;  // "rank 0, step 16". Empty where all of the run is shown.
  std::vector<Fact> facts;
  std::vector<Chart> charts;
  std::vector<Table> tables;
  std::vector<Finding> findings;
  std::vector<Warning> warnings;
  bool gate_tripped = false;  // A condition such as --fail-if was met.

  // Throws Error, listing the tables, when there is no such table.
  const Table& table(std::string_view name) const;
  // The report with that table alone, its findings and its warnings.
  Report only(std::string_view table_name) const;
};

}  // namespace opscope
