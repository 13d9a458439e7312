#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "report/table.h"

struct sqlite3;
struct sqlite3_context;
struct sqlite3_stmt;

namespace opscope::sql {

struct Close {
  void operator()(sqlite3* connection) const;
  void operator()(sqlite3_stmt* statement) const;
};
using Connection = std::unique_ptr<sqlite3, Close>;
using Statement = std::unique_ptr<sqlite3_stmt, Close>;

// For one thread. Throws Error.
Connection open_connection(const std::string& path);

// Returns SQLite's status. `place` counts from 1.
int bind_value(sqlite3_stmt* statement, int place, const Value& value);
void set_result(sqlite3_context* context, const Value& value);

std::string quoted_name(std::string_view name);

std::string_view column_type(Unit unit);

// "CREATE TABLE name (...)", with a type for each column's unit. With `keyed`, a column `id` is the key.
std::string table_definition(std::string_view name, const std::vector<Column>& columns, bool keyed = false);

}  // namespace opscope::sql
