#pragma once

#include "sql/sql.h"

namespace opscope::sql {

// One table of one view, as SQL knows it.
struct ViewTable {
  const View* view = nullptr;
  std::string name_in_view;
  SqlTable table;
  std::string_view grouping;
};

// The values of a view's option --by, the first of which is empty and stands for its default.
std::vector<std::string_view> groupings_of(const View& view);
Request grouped_by(Request request, std::string_view grouping);

// A view's table keeps its name unless a table of the model has it; then the view's name goes before it.
std::string sql_name(const View& view, std::string_view table, std::string_view grouping = "");

// The tables that the views give for a run that holds nothing. That costs nothing, and finds all but those that a view
// adds for particular data.
const std::vector<ViewTable>& standing_view_tables();

// Those and the rest, with the columns that this run gives them. It computes every view of the first two ranks.
std::vector<ViewTable> view_tables_of(const SqlSource& source);

// Each view repeats the warnings about its input, so this appends only those of `more` that `all` lacks.
void add_new_warnings(std::vector<Warning>& all, const std::vector<Warning>& more);

}  // namespace opscope::sql
