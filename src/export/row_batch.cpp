#include "export/row_batch.h"

#include "sql/connection.h"

namespace opscope {
namespace {

std::optional<Value> constant_of(const sql::ColumnCodes& cells) {
  if (cells.texts.size() > 1 || std::ranges::adjacent_find(cells.codes, std::not_equal_to()) != cells.codes.end())
    return std::nullopt;
  return cells.texts.empty() && cells.codes.front() != kUnknown ? Value(cells.codes.front()) : Value();
}

struct BatchTable : sqlite3_vtab {
  std::string definition;
  const RowBatch* const& current;
};

struct BatchCursor : sqlite3_vtab_cursor {
  const RowBatch::Column* columns = nullptr;
  size_t size = 0;
  size_t row = 0;
};

BatchCursor& cursor_of(sqlite3_vtab_cursor* base) { return *static_cast<BatchCursor*>(base); }

int give_cell(sqlite3_vtab_cursor* base, sqlite3_context* context, int place) {
  const BatchCursor& cursor = cursor_of(base);
  const RowBatch::Column& column = cursor.columns[place];
  if (column.storage == sql::Storage::kValue) {
    sql::set_result(context, column.values[cursor.row]);
    return SQLITE_OK;
  }
  const int64_t code = sql::CodedCell{&column.coded, cursor.row}.integer();
  if (column.storage == sql::Storage::kInteger) {
    if (code != kUnknown) sqlite3_result_int64(context, code);
  } else if (const std::string_view text = column.coded.texts[code]; !text.empty()) {
    sqlite3_result_text64(context, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  return SQLITE_OK;
}

sqlite3_module batch_module() {
  sqlite3_module module{};
  module.xConnect = [](sqlite3* connection, void* data, int, const char* const*, sqlite3_vtab** out, char**) {
    auto* table = static_cast<BatchTable*>(data);
    *out = table;
    return sqlite3_declare_vtab(connection, table->definition.c_str());
  };
  module.xBestIndex = [](sqlite3_vtab*, sqlite3_index_info*) { return SQLITE_OK; };
  module.xDisconnect = [](sqlite3_vtab*) { return SQLITE_OK; };
  module.xOpen = [](sqlite3_vtab* table, sqlite3_vtab_cursor** out) {
    const RowBatch& batch = *static_cast<BatchTable*>(table)->current;
    *out = new (std::nothrow) BatchCursor{{}, batch.columns.data(), batch.size};
    return *out == nullptr ? SQLITE_NOMEM : SQLITE_OK;
  };
  module.xClose = [](sqlite3_vtab_cursor* base) {
    delete &cursor_of(base);
    return SQLITE_OK;
  };
  module.xFilter = [](sqlite3_vtab_cursor*, int, const char*, int, sqlite3_value**) { return SQLITE_OK; };
  module.xNext = [](sqlite3_vtab_cursor* base) {
    ++cursor_of(base).row;
    return SQLITE_OK;
  };
  module.xEof = [](sqlite3_vtab_cursor* base) { return cursor_of(base).row == cursor_of(base).size ? 1 : 0; };
  module.xColumn = give_cell;
  return module;
}

}  // namespace

RowBatch::RowBatch(const sql::Relation& relation, const sql::Part& part) {
  for (const sql::Storage storage : relation.storage) {
    columns.push_back({storage, part.is_all_null(columns.size())});
    if (columns.back().is_all_null) columns.back().constant.emplace();
  }
}

void RowBatch::fill(const sql::Relation& relation, const sql::Part& part, std::span<const uint32_t> rows) {
  size = rows.size();
  for (size_t place = 0; place < columns.size(); ++place) {
    Column& column = columns[place];
    if (column.is_all_null) continue;
    if (sql::has_codes(relation, place)) {
      column.coded = sql::column_codes(relation, part, place, rows, std::move(column.coded));
      column.constant = constant_of(column.coded);
    } else {
      column.values.clear();
      for (const uint32_t row : rows) column.values.push_back(part.cell(row, place));
    }
  }
}

int add_batch_table(sqlite3* connection, const std::string& name, const std::vector<Column>& columns,
                    const RowBatch* const& current) {
  static const sqlite3_module kModule = batch_module();
  // SQLite owns the table from here on, even if the call fails.
  return sqlite3_create_module_v2(connection, name.c_str(), &kModule,
                                  new BatchTable{{}, sql::table_definition("x", columns), current},
                                  [](void* table) { delete static_cast<BatchTable*>(table); });
}

}  // namespace opscope
