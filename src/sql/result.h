#pragma once

#include "sql/budget.h"
#include "sql/connection.h"

namespace opscope::sql {

// The row that the statement is at. Its memory is taken from the budget.
Row result_row(sqlite3_stmt* statement, Budget& budget);

// Columns for the statement's rows: names made distinct, and units from `known` columns of the same name, else from
// the ends of the names, else from the values.
std::vector<Column> result_columns(sqlite3_stmt* statement, const std::vector<Row>& rows,
                                   const std::vector<Column>& known);

}  // namespace opscope::sql
