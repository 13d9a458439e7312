#pragma once

#include "sql/connection.h"
#include "sql/relation.h"

namespace opscope::sql {

// Makes the relation a read-only table of the connection. `budget` must outlive the connection.
void add_virtual_table(sqlite3* connection, Relation relation, Budget& budget);

}  // namespace opscope::sql
