#include "sql/connection.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/error.h"
#include "base/text.h"

namespace opscope::sql {
std::string_view column_type(Unit unit) {
  if (unit == Unit::kText || unit == Unit::kSymbol) return "TEXT";
  if (unit == Unit::kPercent) return "REAL";
  return unit == Unit::kNumber || unit == Unit::kBytesPerSecond || unit == Unit::kFlopsPerSecond ? "NUMERIC"
                                                                                                 : "INTEGER";
}

void Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Connection open_connection(const std::string& path) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  Connection connection(opened);
  if (status != SQLITE_OK) throw FileError(path, sqlite3_errstr(status));
  return connection;
}

int bind_value(sqlite3_stmt* statement, int place, const Value& value) {
  if (value.is_null()) return sqlite3_bind_null(statement, place);
  if (value.integer()) return sqlite3_bind_int64(statement, place, *value.integer());
  if (value.real()) return sqlite3_bind_double(statement, place, *value.real());
  const std::string text = exact_text(value);
  return sqlite3_bind_text64(statement, place, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

void set_result(sqlite3_context* context, const Value& value) {
  if (value.integer()) return sqlite3_result_int64(context, *value.integer());
  if (value.real()) return sqlite3_result_double(context, *value.real());
  if (value.is_null()) return;
  const std::string listed = value.list() ? exact_text(value) : "";
  const std::string& text = value.list() ? listed : *value.text();
  sqlite3_result_text64(context, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

std::string quoted_name(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string table_definition(std::string_view name, const std::vector<Column>& columns, bool keyed) {
  std::vector<std::string> parts;
  parts.reserve(columns.size());
  for (const Column& column : columns) {
    parts.push_back(fmt::format("{} {}", quoted_name(column.name), column_type(column.unit)));
    if (keyed && column.name == "id") parts.back() += " PRIMARY KEY";
  }
  return fmt::format("CREATE TABLE {} ({})", quoted_name(name), join(parts, ", "));
}

}  // namespace opscope::sql
