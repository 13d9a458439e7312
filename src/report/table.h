#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "report/value.h"

namespace opscope {

// Flags that say how a column behaves in displays.
enum ColumnTrait : unsigned {
  kAdditive = 1,  // Its rows are parts of a whole: folded rows show their sum, and pages draw bars.
  kDetail = 2,    // Left out of text output.
  kOptional = 4,  // Left out of text output when the terminal is narrow.
  kSpanName = 8,  // Holds names of spans, so pages link the row to the timeline.
  // The length of a stretch of the timeline. It begins at the row's `start_ns`, counted from the start of its profile.
  kStretch = 16,
  kTimelineStep = 32,  // Holds numbers of the timeline's steps.
  kSentence = 64,      // Holds opscope's own sentences, which pages put in their own words.
  // The row is about one call of its kSpanName, which runs at this time, counted from the start of its profile.
  kDuringCall = 128,
};

struct Column {
  std::string name;  // As programs see it; it never changes.
  Unit unit = Unit::kText;
  std::string label;  // As people see it.
  unsigned traits = 0;

  bool has(ColumnTrait trait) const { return (traits & trait) != 0; }
};

using Row = std::vector<Value>;

struct SortKey {
  std::string_view column;
  bool descending = false;
};
inline SortKey ascending(std::string_view column) { return {column, false}; }
inline SortKey descending(std::string_view column) { return {column, true}; }

struct Table {
  std::string name;  // Also names the SQL table and the sheet, so two views use one name only for one table.
  std::string title;
  std::vector<Column> columns;
  std::vector<Row> rows;
  std::string note;       // A sentence under the table: how to read it, or why it is empty.
  size_t text_rows = 20;  // Rows in text output unless --top says otherwise; with 0 it is shown only on request.
  bool ends_with_fold = false;

  void add_row(Row row);
  // Makes `count` rows on every core, and adds them in order.
  void add_rows(size_t count, const std::function<Row(size_t index)>& make);
  // Throws Error when there is no such column.
  size_t column_index(std::string_view column) const;
  const Value& at(size_t row, std::string_view column) const { return rows.at(row)[column_index(column)]; }
  // Stable. Nulls come last in either direction.
  void sort(const std::vector<SortKey>& keys);
  // The first `limit` rows, then one row that stands for the rest and sums their additive columns.
  Table folded(size_t limit) const;
};

}  // namespace opscope
