#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "views/common/view.h"

// SQL over a run. Each call has a connection of its own, so any number of threads may call at once.

namespace opscope {

// What queries read.
struct SqlSource {
  const Run* run = nullptr;
  Selection selection;
  // Optional, for a caller that keeps reports: the view's report of this run and selection, with default options.
  std::function<std::shared_ptr<const Report>(const View&)> report_of;
  UserSettings settings;
  const Run* other = nullptr;  // Its tables have the prefix "other_".
};

struct SqlLimits {
  double seconds = 30;  // Loading profiles and computing views do not count.
  size_t rows = 1'000'000;
  size_t memory_bytes = size_t{1} << 30;  // For SQLite's work and the result. At most half of the usable memory.
  std::function<bool()> is_cancelled;     // Optional. Asked often; stops the query once it is true.
};

// A report with the one table `result`, and the warnings of what was read. Throws Error if the query is wrong, would
// write, or passes a limit.
Report run_sql(const SqlSource& source, std::string_view query, SqlLimits limits = {});

struct SqlTable {
  std::string name;
  std::string description;
  std::vector<Column> columns;
};

struct SqlExample {
  std::string_view title;
  std::string_view query;
};

struct SqlSchema {
  std::vector<SqlTable> tables;      // The model's, then the views'.
  std::vector<SqlExample> examples;  // Those that the run has data for.
};

// It loads the first selected profile, and computes no view of a large run.
SqlSchema sql_schema(const SqlSource& source);

}  // namespace opscope
