#include "sql/result.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

namespace opscope::sql {
namespace {

Value result_cell(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement, column);
  if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, column);
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement, column));
  const std::string_view bytes(start, start == nullptr ? 0 : sqlite3_column_bytes(statement, column));
  if (type == SQLITE_TEXT) return bytes;
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

// "sum(s.time_ns)" is in the unit of "time_ns".
std::string_view measured_name(std::string_view name) {
  for (const std::string_view call : {"sum(", "min(", "max(", "avg(", "SUM(", "MIN(", "MAX(", "AVG("}) {
    if (!name.starts_with(call) || !name.ends_with(')')) continue;
    name = name.substr(call.size(), name.size() - call.size() - 1);
    break;
  }
  // Any other expression may be in any unit.
  return name.find_first_of("()*/") == name.npos ? name.substr(name.rfind('.') + 1) : "";
}

Unit unit_of(std::string_view name, const std::vector<Column>& known, bool has_text, bool has_numbers) {
  const auto found = std::ranges::find(known, name, &Column::name);
  if (found != known.end()) {
    const bool for_text = found->unit == Unit::kText || found->unit == Unit::kSymbol;
    if (for_text ? !has_numbers : !has_text) return found->unit;
  }
  if (has_text) return Unit::kSymbol;
  if (name.ends_with("_ns")) return Unit::kNanos;
  if (name.ends_with("_bytes")) return Unit::kBytes;
  return name.ends_with("_id") ? Unit::kId : Unit::kNumber;
}

}  // namespace

Row result_row(sqlite3_stmt* statement, Budget& budget) {
  Row row(sqlite3_column_count(statement));
  for (size_t column = 0; column < row.size(); ++column) {
    row[column] = result_cell(statement, static_cast<int>(column));
    budget.take_memory(sizeof(Value) + (row[column].text() ? row[column].text()->size() : 0));
  }
  return row;
}

std::vector<Column> result_columns(sqlite3_stmt* statement, const std::vector<Row>& rows,
                                   const std::vector<Column>& known) {
  std::vector<Column> columns;
  for (int index = 0; index < sqlite3_column_count(statement); ++index) {
    const char* given = sqlite3_column_name(statement, index);
    const std::string written = given == nullptr ? "" : given;
    std::string name = written;
    for (int copy = 2; std::ranges::count(columns, name, &Column::name) > 0; ++copy) {
      name = fmt::format("{}_{}", written, copy);
    }
    const bool has_text = std::ranges::any_of(rows, [&](const Row& row) { return row[index].text() != nullptr; });
    const bool has_numbers = std::ranges::any_of(rows, [&](const Row& row) { return row[index].number().has_value(); });
    columns.push_back({name, unit_of(measured_name(written), known, has_text, has_numbers), name});
  }
  return columns;
}

}  // namespace opscope::sql
