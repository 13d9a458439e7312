#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/intervals.h"

namespace opscope {

// What the marks of a chart stand for, where that is not a row of the chart's own table.
struct MarkReference {
  std::string mark;   // The x of the one mark that it is for. Empty for every mark.
  std::string view;   // Empty for the chart's.
  std::string table;  // Empty for the view's first.
  // Columns of the chart's table, each with the column of `table` that holds the same value.
  std::vector<std::pair<std::string, std::string>> keys;
};

// A place on one profile's timeline.
struct TimelinePlace {
  int64_t capture = 0;
  Interval window;   // From the start of the profile.
  std::string span;  // The name of the span that starts there; empty for a stretch of time.
};

// Where the workbench shows more of a finding.
struct FindingReferences {
  std::string table;                    // Of `advise`, with its cases.
  std::optional<TimelinePlace> moment;  // Its worst case.
  std::string what_if;                  // The option of `whatif` that makes its change, as "NAME=VALUE".
};

}  // namespace opscope
