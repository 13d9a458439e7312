#include "export/database_writer.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "base/error.h"
#include "base/run_ahead.h"
#include "base/text.h"

namespace opscope {
namespace {

constexpr int kApplicationId = 0x4F505343;  // "OPSC"
constexpr int kDatabaseVersion = 1;

bool comes_in_batches(const sql::Relation& relation) {
  return relation.is_model && !Redactor::has_private_cells(relation.name);
}

// Whether ascending ids go on from `last` without a gap. Either way, it becomes the last of them.
bool counts_on(const sql::ColumnCodes& ids, std::optional<int64_t>& last) {
  return std::exchange(last, ids.codes.back()) == ids.codes.back() - std::ssize(ids.codes);
}

// Checking each cell against its column's type, and each id against the key, takes a fifth of SQLite's time. So a table
// is filled without the types that its cells have anyway, and with null for `id`, just as SQLite stores a key that is
// the rowid. The final definition describes the same bytes: see "Making Other Kinds Of Table Schema Changes" in
// SQLite's page on ALTER TABLE.
std::string definition_for_filling(const sql::Relation& relation) {
  std::vector<std::string> parts;
  for (const Column& column : relation.columns) {
    const std::string_view type = sql::column_type(column.unit);
    const bool has_type =
        relation.storage[parts.size()] == (type == "TEXT" ? sql::Storage::kText : sql::Storage::kInteger);
    parts.push_back(fmt::format("{} {}", sql::quoted_name(column.name), has_type ? "" : type));
  }
  return fmt::format("CREATE TABLE {} ({})", relation.name, join(parts, ","));
}

}  // namespace

DatabaseWriter::DatabaseWriter(const std::string& path, Redactor& redactor)
    : path_(path), file_(path), redactor_(redactor) {
  if (file_.working_path() == path) throw FileError(path, "a database can be written only to an ordinary file");
  // A bare name such as "file:x/y" would be taken for a URI.
  connection_ = sql::open_connection((file_.working_path().starts_with('/') ? "" : "./") + file_.working_path());
  // The file appears only when it is whole, so it needs no journal.
  execute(fmt::format(
      "PRAGMA page_size = 32768; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA application_id = {}; "
      "PRAGMA user_version = {}; BEGIN",
      kApplicationId, kDatabaseVersion));
}

void DatabaseWriter::create(const sql::Relation& relation) {
  const std::string definition = sql::table_definition(relation.name, relation.columns, relation.is_model);
  if (!comes_in_batches(relation)) return execute(definition);
  execute(definition_for_filling(relation));
  final_definitions_.push_back({definition, relation.name});
  check(add_batch_table(connection_.get(), "batch_of_" + relation.name, relation.columns, batch_));
}

void DatabaseWriter::insert(const sql::Relation& relation, sql::PartKey key) {
  const std::shared_ptr<const sql::Part> part = relation.open(key);
  if (part) comes_in_batches(relation) ? insert_batches(relation, *part) : insert_rows(relation, *part);
}

void DatabaseWriter::add(const std::string& name, const Table& table) {
  const sql::Relation relation = sql::view_relation(name, {std::shared_ptr<void>(), &table});
  create(relation);
  insert(relation, {});
}

void DatabaseWriter::commit() {
  execute("PRAGMA writable_schema = ON");
  for (const Row& one : final_definitions_) run(prepare("UPDATE sqlite_master SET sql = ? WHERE name = ?"), one);
  execute("COMMIT");
  connection_.reset();
  file_.commit();
}

void DatabaseWriter::insert_rows(const sql::Relation& relation, const sql::Part& part) {
  Row cells(relation.columns.size());
  const sql::Statement statement = prepare(fmt::format("INSERT INTO {} VALUES ({})", sql::quoted_name(relation.name),
                                                       join(std::vector<std::string>(cells.size(), "?"), ",")));
  for (size_t row = 0; row < part.size(); ++row) {
    if (!part.is_selected(row)) continue;
    for (size_t column = 0; column < cells.size(); ++column) cells[column] = part.cell(row, column);
    if (redactor_.redact_row(relation.name, relation.columns, cells)) run(statement, cells);
  }
}

// The model's rows are most of a database. So another core reads them, a batch at a time, each text is redacted once,
// and SQLite takes a batch in one statement.
void DatabaseWriter::insert_batches(const sql::Relation& relation, const sql::Part& part) {
  constexpr size_t kBatchRows = 1 << 14;
  const std::vector<uint32_t> rows = sql::selected_rows(part);
  if (rows.empty()) return;
  RowBatch batch(relation, part), next = batch;
  const auto read_from = [&](size_t first) {
    next.fill(relation, part, std::span(rows).subspan(first, std::min(kBatchRows, rows.size() - first)));
  };
  read_from(0);
  std::optional<int64_t> last_id;
  for (size_t first = kBatchRows; first < rows.size(); first += kBatchRows) {
    std::swap(batch, next);
    std::future<void> read = run_ahead([&] { read_from(first); });
    insert_batch(relation, batch, last_id);
    read.get();
  }
  insert_batch(relation, next, last_id);
}

// Each cell that SQLite asks for costs time, so a column that is the same in all rows is given as a constant. With all
// columns in their order, SQLite also copies none.
void DatabaseWriter::insert_batch(const sql::Relation& relation, RowBatch& batch, std::optional<int64_t>& last_id) {
  std::vector<std::string> names, cells;
  bool gives_ids = false;  // Else SQLite numbers the rows that it appends, which spares it a search for each.
  for (RowBatch::Column& column : batch.columns) {
    const std::string& name = relation.columns[names.size()].name;
    names.push_back(sql::quoted_name(name));
    if (name == "id") gives_ids = !counts_on(column.coded, last_id);
    const bool is_null = name == "id" || (column.constant && column.constant->is_null());
    cells.push_back(is_null ? "NULL" : column.constant ? exact_text(*column.constant) : names.back());
    for (std::string_view& text : column.coded.texts) text = redactor_.text(text);
    for (Value& cell : column.values) redactor_.redact(cell);
  }
  batch_ = &batch;
  execute(fmt::format("INSERT INTO {0} ({1}{2}) SELECT {3}{4} FROM batch_of_{0}", relation.name, join(names, ","),
                      gives_ids ? ",rowid" : "", join(cells, ","), gives_ids ? ",id" : ""));
}

sql::Statement DatabaseWriter::prepare(const std::string& text) const {
  sqlite3_stmt* prepared = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), text.c_str(), -1, &prepared, nullptr));
  return sql::Statement(prepared);
}

void DatabaseWriter::run(const sql::Statement& statement, const Row& values) const {
  int place = 0;
  for (const Value& value : values) check(sql::bind_value(statement.get(), ++place, value));
  sqlite3_step(statement.get());
  check(sqlite3_reset(statement.get()));
}

void DatabaseWriter::execute(const std::string& text) const {
  check(sqlite3_exec(connection_.get(), text.c_str(), nullptr, nullptr, nullptr));
}

void DatabaseWriter::check(int status) const {
  if (status != SQLITE_OK) throw FileError(path_, fmt::format("cannot write: {}", sqlite3_errmsg(connection_.get())));
}

}  // namespace opscope
