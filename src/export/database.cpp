#include "export/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <future>
#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "export/run_report.h"
#include "sql/column_codes.h"
#include "sql/connection.h"
#include "sql/relation.h"
#include "sql/view_tables.h"
#include "sql/virtual_table.h"
#include "views/list/views.h"

namespace opscope {
namespace {

constexpr int kApplicationId = 0x4F505343;  // "OPSC"
constexpr int kDatabaseVersion = 1;

// Whether ascending ids go on from `last` without a gap. Either way, it becomes the last of them.
bool counts_on(const sql::ColumnCodes& ids, std::optional<int64_t>& last) {
  return std::exchange(last, ids.codes.back()) == ids.codes.back() - std::ssize(ids.codes);
}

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
    if (!relation.is_model) return;
    const auto open = [this](sql::PartKey) { return std::shared_ptr<sql::Part>(std::shared_ptr<void>(), batch_); };
    sql::add_virtual_table(
        connection_.get(),
        {.name = "batch_of_" + relation.name, .columns = relation.columns, .open = open, .storage = relation.storage},
        budget_);
  }

  void insert(const sql::Relation& relation, sql::PartKey key) {
    const std::shared_ptr<const sql::Part> part = relation.open(key);
    if (!part) return;
    if (relation.is_model && !Redactor::has_private_cells(relation.name)) return insert_batches(relation, *part);
    std::string text = fmt::format("INSERT INTO {} VALUES (?", sql::quoted_name(relation.name));
    for (size_t column = 1; column < relation.columns.size(); ++column) text += ", ?";
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), (text + ')').c_str(), -1, &prepared, nullptr));
    const sql::Statement statement(prepared);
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
  // The model's rows are most of a database. So other cores read them, a batch at a time, each text is redacted once,
  // and SQLite takes a batch in one statement.
  void insert_batches(const sql::Relation& relation, const sql::Part& part) {
    constexpr size_t kBatchRows = 1 << 13, kSlots = 4;
    const std::vector<uint32_t> rows = sql::selected_rows(part);
    if (rows.empty()) return;
    std::array<std::span<const uint32_t>, kSlots> batch_rows;
    std::array<sql::CodedPart, kSlots> batches;
    std::span<const uint32_t> rest = rows;
    const auto cut = [&](size_t slot) {
      batch_rows[slot] = rest.first(std::min(kBatchRows, rest.size()));
      rest = rest.subspan(batch_rows[slot].size());
      return !batch_rows[slot].empty();
    };
    std::optional<int64_t> last_id;
    run_pipeline({.slots = kSlots,
                  .produce = cut,
                  .transform = [&](size_t slot) { batches[slot].fill(relation, part, batch_rows[slot]); },
                  .consume = [&](size_t slot) { insert_batch(relation, batches[slot], last_id); }});
  }

  // Each cell that SQLite asks for costs time, so columns that are the same in all rows are left out.
  void insert_batch(const sql::Relation& relation, sql::CodedPart& batch, std::optional<int64_t>& last_id) {
    std::vector<std::string> names, cells;
    for (size_t column = 0; column < relation.columns.size(); ++column) {
      // SQLite numbers rows that it appends by itself, which spares it a search for each.
      if (relation.columns[column].name == "id" && counts_on(batch.columns[column], last_id)) continue;
      const std::optional<Value> constant = batch.constant_of(column);
      if (constant && constant->is_null()) continue;
      names.push_back(sql::quoted_name(relation.columns[column].name));
      cells.push_back(constant ? exact_text(*constant) : names.back());
      for (std::string_view& text : batch.columns[column].texts) text = redactor_.text(text);
      for (Value& cell : batch.values[column]) redactor_.redact(cell);
    }
    batch_ = &batch;
    execute(fmt::format("INSERT INTO {0} ({1}) SELECT {2} FROM batch_of_{0}", relation.name, join(names, ","),
                        join(cells, ",")));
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
  sql::Budget budget_{{.seconds = HUGE_VAL, .memory_bytes = INT64_MAX / 2}};
  sql::CodedPart* batch_ = nullptr;  // The one that is being inserted.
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
