#include "export/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <set>

#include <future>
#include <numeric>
#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "export/run_report.h"
#include "sql/column_codes.h"
#include "sql/connection.h"
#include "sql/relation.h"
#include "sql/view_tables.h"
#include "views/list/views.h"

namespace opscope {
namespace {

constexpr int kApplicationId = 0x4F505343;  // "OPSC"
constexpr int kDatabaseVersion = 1;

class DatabaseWriter {
 public:
  DatabaseWriter(const std::string& path, Redactor& redactor) : path_(path), file_(path), redactor_(redactor) {
    if (file_.working_path() == path) throw FileError(path, "a database can be written only to an ordinary file");
    // A bare name such as "file:x/y" would be taken for a URI.
    connection_ = sql::open_connection((file_.working_path().starts_with('/') ? "" : "./") + file_.working_path());
    // The file appears only when it is whole, so it needs no journal.
    execute(fmt::format(
        "PRAGMA page_size = 32768; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA application_id = {}; "
        "PRAGMA user_version = {}; BEGIN",
        kApplicationId, kDatabaseVersion));
  }

  void create(const sql::Relation& relation) {
    execute(sql::table_definition(relation.name, relation.columns, relation.is_model));
  }

  void insert(const sql::Relation& relation, sql::PartKey key) {
    const std::shared_ptr<const sql::Part> part = relation.open(key);
    if (!part) return;
    if (relation.name == "spans") return insert_spans(relation, *part);
    std::vector<size_t> all(relation.columns.size());
    std::iota(all.begin(), all.end(), 0);
    const sql::Statement statement = prepare_insert(relation, all, 1);
    sqlite3_stmt* const prepared = statement.get();
    Row cells(relation.columns.size());
    for (size_t row = 0; row < part->size(); ++row) {
      if (!part->is_selected(row)) continue;
      for (size_t column = 0; column < cells.size(); ++column) cells[column] = part->cell(row, column);
      if (!redactor_.redact_row(relation.name, relation.columns, cells)) continue;
      for (size_t column = 0; column < cells.size(); ++column)
        check(sql::bind_value(prepared, static_cast<int>(column) + 1, cells[column]));
      run(prepared);
    }
  }

  void add(const std::string& name, const Table& table) {
    const sql::Relation relation = sql::view_relation(name, {std::shared_ptr<void>(), &table});
    create(relation);
    insert(relation, {});
  }

  void commit() {
    execute("COMMIT");
    connection_.reset();
    file_.commit();
  }

 private:
  sql::Statement prepare_insert(const sql::Relation& relation, const std::vector<size_t>& columns, size_t rows) {
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const size_t column : columns) names.push_back(sql::quoted_name(relation.columns[column].name));
    const std::string row = "(" + join(std::vector<std::string>(columns.size(), "?"), ",") + ")";
    const std::string text = fmt::format("INSERT INTO {} ({}) VALUES {}", sql::quoted_name(relation.name),
                                         join(names, ","), join(std::vector(rows, row), ","));
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), text.c_str(), -1, &prepared, nullptr));
    return sql::Statement(prepared);
  }

  // Spans are most of a database, and no column of theirs is private as such. So they are read column by column, a
  // batch at a time, and each text is redacted once.
  void insert_spans(const sql::Relation& relation, const sql::Part& part) {
    constexpr size_t kBatchRows = 1 << 14;
    const std::vector<uint32_t> rows = sql::selected_rows(part);
    std::vector<sql::ColumnCodes> batch(relation.columns.size());
    for (size_t first = 0; first < rows.size(); first += kBatchRows) {
      const std::span<const uint32_t> own = std::span(rows).subspan(first, std::min(kBatchRows, rows.size() - first));
      std::vector<size_t> filled;
      for (size_t column = 0; column < batch.size(); ++column) {
        sql::ColumnCodes& cells = batch[column] =
            sql::column_codes(relation, part, column, own, std::move(batch[column]));
        const int64_t null = cells.texts.empty() ? kUnknown : 0;
        if (std::ranges::any_of(cells.codes, [&](int64_t code) { return code != null; })) filled.push_back(column);
        for (std::string_view& text : cells.texts) text = redactor_.text(text);
      }
      insert_batch(relation, batch, filled);
    }
  }

  // A cell is bound only where it differs from the row before.
  void insert_batch(const sql::Relation& relation, const std::vector<sql::ColumnCodes>& batch,
                    const std::vector<size_t>& filled) {
    const sql::Statement statement = prepare_insert(relation, filled, 1);
    for (size_t row = 0; row < batch.front().codes.size(); ++row) {
      for (int place = 0; place < std::ssize(filled); ++place) {
        const sql::ColumnCodes& cells = batch[filled[place]];
        const int64_t code = cells.codes[row];
        if (row > 0 && code == cells.codes[row - 1]) continue;
        const bool is_text = !cells.texts.empty();
        check(code == (is_text ? 0 : kUnknown) ? sqlite3_bind_null(statement.get(), place + 1)
              : is_text ? sqlite3_bind_text64(statement.get(), place + 1, cells.texts[code].data(),
                                              cells.texts[code].size(), SQLITE_STATIC, SQLITE_UTF8)
                        : sqlite3_bind_int64(statement.get(), place + 1, code));
      }
      run(statement.get());
    }
  }

  void run(sqlite3_stmt* statement) const {
    sqlite3_step(statement);
    check(sqlite3_reset(statement));
  }

  void execute(const std::string& text) {
    check(sqlite3_exec(connection_.get(), text.c_str(), nullptr, nullptr, nullptr));
  }
  void check(int status) const {
    if (status != SQLITE_OK) throw FileError(path_, fmt::format("cannot write: {}", sqlite3_errmsg(connection_.get())));
  }

  std::string path_;
  OutputFile file_;
  Redactor& redactor_;
  sql::Connection connection_;
};

void write_model_tables(const Run& run, const Selection& selection, DatabaseWriter& writer) {
  sql::Budget budget({.memory_bytes = INT64_MAX / 2});
  sql::Profiles profiles(run, selection, budget);
  std::vector<sql::Relation> relations;
  for (const sql::ModelTable& table : sql::model_tables())
    writer.create(relations.emplace_back(profiles.relation(table)));
  for (const sql::PartKey key : profiles.keys()) {
    const auto held_for_all_tables = profiles.load(key.profile);
    for (const sql::Relation& relation : relations) writer.insert(relation, key);
  }
}

const View& view_of(const Report& report) {
  return *std::ranges::find(all_views(), std::string_view(report.title), &View::title);
}

// The tables of the same views under each value of their option --by.
std::vector<std::pair<std::string, Table>> grouped_tables(const std::vector<Report>& reports, const Request& request) {
  std::vector<std::pair<std::string, Table>> tables;
  for (const Report& report : reports) {
    for (const std::string_view grouping : sql::groupings_of(view_of(report))) {
      if (grouping.empty()) continue;
      for (Table& table : run_view(view_of(report), sql::grouped_by(request, grouping)).tables)
        tables.emplace_back(sql::sql_name(view_of(report), table.name, grouping), std::move(table));
    }
  }
  return tables;
}

}  // namespace

std::vector<Warning> export_database(const Run& run, const Selection& selection, const std::string& path,
                                     Redactor redactor, const UserSettings& settings) {
  DatabaseWriter writer(path, redactor);
  // SQLite writes on one core, so the views are worked out meanwhile.
  std::future<void> model = std::async(std::launch::async, [&] { write_model_tables(run, selection, writer); });
  const std::vector<Report> reports = reports_of_run(run, selection, settings);
  const auto grouped = grouped_tables(reports, {.runs = {&run}, .selection = selection, .settings = settings});
  model.get();
  std::set<std::string> written;
  for (const Report& report : reports) {
    for (const Table& table : report.tables) {
      const std::string name = sql::sql_name(view_of(report), table.name);
      if (written.insert(name).second) writer.add(name, table);
    }
  }
  for (const auto& [name, table] : grouped) {
    if (written.insert(name).second) writer.add(name, table);
  }
  // So that a query which works on one export works on all.
  for (const sql::ViewTable& one : sql::standing_view_tables()) {
    if (written.insert(one.table.name).second) writer.add(one.table.name, {.columns = one.table.columns});
  }

  writer.commit();
  return findings_and_warnings(reports).warnings;
}

}  // namespace opscope
