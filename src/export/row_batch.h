#pragma once

#include <sqlite3.h>

#include "sql/column_codes.h"

namespace opscope {

// A copy of some rows of a table, which SQLite can take in one statement.
struct RowBatch {
  RowBatch(const sql::Relation& relation, const sql::Part& part);
  // With the same relation and part.
  void fill(const sql::Relation& relation, const sql::Part& part, std::span<const uint32_t> rows);

  struct Column {
    sql::Storage storage = sql::Storage::kValue;
    bool is_all_null = false;  // In the whole part. It then holds no cells.
    sql::ColumnCodes coded;    // The cells are in one of these two.
    Row values;
    std::optional<Value> constant;  // What every row has, if that is null or a whole number.
  };
  std::vector<Column> columns;
  size_t size = 0;
};

// Makes `name` a table whose rows are those of the batch that `current` then points to. It can only be scanned whole,
// which takes much less for each cell than a table for queries does. Returns SQLite's status.
int add_batch_table(sqlite3* connection, const std::string& name, const std::vector<Column>& columns,
                    const RowBatch* const& current);

}  // namespace opscope
