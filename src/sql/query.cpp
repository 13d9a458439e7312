#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "base/error.h"
#include "base/machine_limits.h"
#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"
#include "sql/aggregate_query.h"
#include "sql/column_codes.h"
#include "sql/result.h"
#include "sql/run_tables.h"
#include "sql/sql.h"
#include "sql/view_tables.h"
#include "sql/virtual_table.h"

namespace opscope {
namespace sql {
namespace {

constexpr int kLongestValue = 4 << 20;  // SQLite cannot be stopped inside one function call, so keep calls short.
constexpr int kLongestLikePattern = 1000;
constexpr int kInstructionsBetweenChecks = 1000;
constexpr const char* kOnlyReading = "only SELECT is allowed: the tables are read-only, and no file can be opened";

// `data` is the set that takes the names of the columns that a statement reads.
int authorise(void* data, int action, const char* first, const char* second, const char* /*schema*/,
              const char* /*trigger*/) {
  switch (action) {
    case SQLITE_READ:
      if (second != nullptr && *second != '\0') static_cast<std::set<std::string>*>(data)->insert(second);
      return SQLITE_OK;
    case SQLITE_SELECT:
    case SQLITE_RECURSIVE:
      return SQLITE_OK;
    case SQLITE_FUNCTION:
      return second == std::string_view("load_extension") || second == std::string_view("fts3_tokenizer") ? SQLITE_DENY
                                                                                                          : SQLITE_OK;
    case SQLITE_UPDATE:  // SQLite asks this of itself when a virtual table declares its columns.
      return first == std::string_view("sqlite_master") ? SQLITE_OK : SQLITE_DENY;
    default:
      return SQLITE_DENY;
  }
}

void match_regexp(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const auto* expression = reinterpret_cast<const char*>(sqlite3_value_text(values[0]));
  const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(values[1]));
  if (expression == nullptr || text == nullptr) return;
  const bool done = static_cast<Budget*>(sqlite3_user_data(context))->guard([&] {
    const auto* kept = static_cast<const Pattern*>(sqlite3_get_auxdata(context, 0));
    std::unique_ptr<Pattern> compiled = kept != nullptr ? nullptr : std::make_unique<Pattern>(expression, "REGEXP");
    sqlite3_result_int(context, (compiled ? *compiled : *kept).found_in(text) ? 1 : 0);
    if (!compiled) return;
    sqlite3_set_auxdata(context, 0, compiled.release(), [](void* pattern) { delete static_cast<Pattern*>(pattern); });
  });
  if (!done) sqlite3_result_error_code(context, SQLITE_ERROR);
}

Connection guarded_connection(Budget& budget, std::set<std::string>& read_columns) {
  Connection connection = open_connection(":memory:");
  sqlite3* handle = connection.get();
  sqlite3_exec(handle, "PRAGMA temp_store = MEMORY", nullptr, nullptr, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, kLongestValue);
  sqlite3_limit(handle, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, kLongestLikePattern);
  sqlite3_create_function(handle, "regexp", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, &budget, match_regexp, nullptr,
                          nullptr);
  sqlite3_set_authorizer(handle, authorise, &read_columns);
  const auto is_over_time = [](void* data) {
    Budget& left = *static_cast<Budget*>(data);
    return left.guard([&] { left.check_time(); }) ? 0 : 1;
  };
  sqlite3_progress_handler(handle, kInstructionsBetweenChecks, is_over_time, &budget);
  return connection;
}

class Query {
 public:
  Query(const SqlSource& source, const SqlLimits& limits)
      : source_(source),
        most_rows_(limits.rows),
        budget_(limits),
        tables_(source, budget_),
        connection_(guarded_connection(budget_, read_columns_)) {
    if (source.other != nullptr)
      other_tables_.emplace(SqlSource{source.other, source.selection, {}, source.settings}, budget_);
  }

  Report answer(std::string_view text) {
    const std::string_view whole = text;
    const Statement statement = prepare(text);
    if (!statement) throw Error("the query is empty");
    if (sqlite3_stmt_readonly(statement.get()) == 0) throw Error(kOnlyReading);
    if (prepare(text)) throw Error("give one query at a time");
    const Statement quicker = prepare_for_merged_rows(whole);
    sqlite3_stmt* const stepped = quicker ? quicker.get() : statement.get();
    Table result{.name = "result", .title = "Result", .text_rows = 100};
    int status = SQLITE_ROW;
    while ((status = sqlite3_step(stepped)) == SQLITE_ROW) {
      if (result.rows.size() == most_rows_) {
        throw Error(
            fmt::format("the result has over {}; add a LIMIT", counted(static_cast<int64_t>(most_rows_), "row")));
      }
      result.rows.push_back(result_row(stepped, budget_));
    }
    if (status != SQLITE_DONE) fail();
    result.columns = result_columns(statement.get(), result.rows, known_columns_);
    if (result.rows.empty()) result.note = "The query gave no rows.";
    Report report{.title = "Query of " + source_.run->path, .warnings = tables_.warnings()};
    report.tables.push_back(std::move(result));
    if (other_tables_) add_new_warnings(report.warnings, other_tables_->warnings());
    return report;
  }

 private:
  // Takes the first statement off `text`. A table comes into being when SQLite says that it misses it, so a query pays
  // only for those that it names.
  Statement prepare(std::string_view& text) {
    constexpr std::string_view kMissing = "no such table: ";
    if (text.size() > kLongestValue) throw Error("the query is longer than " + human_bytes(kLongestValue));
    if (text.empty()) return nullptr;
    sqlite3_stmt* statement = nullptr;
    const char* rest = nullptr;
    while (sqlite3_prepare_v2(connection_.get(), text.data(), static_cast<int>(text.size()), &statement, &rest) !=
           SQLITE_OK) {
      std::string_view missing = sqlite3_errmsg(connection_.get());
      if (!missing.starts_with(kMissing)) fail();
      missing.remove_prefix(kMissing.size());
      const std::string name = lower(missing.starts_with("main.") ? missing.substr(missing.find('.') + 1) : missing);
      if (!added_.insert(name).second) throw Error(kOnlyReading);  // As DROP TABLE does, it looked for a stored one.
      Relation relation = relation_named(name);
      known_columns_.insert(known_columns_.end(), relation.columns.begin(), relation.columns.end());
      if (relation.is_model) model_table_ = relation;
      add_virtual_table(connection_.get(), std::move(relation), budget_);
    }
    text.remove_prefix(rest - text.data());
    return Statement(statement);
  }

  // SQLite takes one row at a time, on one core. So where a query only aggregates, all cores merge the rows that it
  // cannot tell apart. Null for any other query.
  Statement prepare_for_merged_rows(std::string_view text) {
    if (added_.size() != 1 || !model_table_) return nullptr;
    const std::optional<AggregateQuery> query = as_aggregate_query(text, *model_table_);
    read_columns_.clear();
    if (!query || !prepare_if_valid(query->of_keys)) return nullptr;
    const std::vector<Column>& columns = model_table_->columns;
    if (read_columns_.size() == columns.size()) return nullptr;  // A star would also give the partial aggregates.
    std::vector<size_t> keys;
    for (const std::string& name : read_columns_) {
      keys.push_back(std::ranges::find(columns, name, &Column::name) - columns.begin());
      if (name == "id" || keys.back() == columns.size() || !has_codes(*model_table_, keys.back())) return nullptr;
    }
    std::optional<Relation> merged = merged_rows(*model_table_, std::move(keys), query->partials, budget_);
    if (!merged) return nullptr;
    merged->name = kMergedTable;
    add_virtual_table(connection_.get(), std::move(*merged), budget_);
    return prepare_if_valid(query->of_merged_rows);
  }

  Statement prepare_if_valid(const std::string& text) {
    sqlite3_stmt* statement = nullptr;
    sqlite3_prepare_v2(connection_.get(), text.c_str(), -1, &statement, nullptr);
    return Statement(statement);
  }

  Relation relation_named(const std::string& name) {
    constexpr std::string_view kOther = "other_";
    if (!other_tables_ || !name.starts_with(kOther)) return tables_.relation(name);
    Relation relation = other_tables_->relation(name.substr(kOther.size()));
    relation.name = name;
    return relation;
  }

  [[noreturn]] void fail() const {
    budget_.rethrow();
    const int code = sqlite3_errcode(connection_.get());
    const std::string_view message = sqlite3_errmsg(connection_.get());
    if (code == SQLITE_NOMEM) budget_.fail_for_memory();
    if (code == SQLITE_AUTH || message.ends_with("may not be modified")) throw Error(kOnlyReading);
    if (code == SQLITE_TOOBIG) throw Error("the query makes a value longer than " + human_bytes(kLongestValue));
    throw Error(fmt::format("the query failed: {}", message));
  }

  const SqlSource& source_;
  size_t most_rows_;
  Budget budget_;
  RunTables tables_;
  std::optional<RunTables> other_tables_;
  std::set<std::string> read_columns_;
  Connection connection_;
  std::set<std::string> added_;
  std::optional<Relation> model_table_;  // The latest of those.
  std::vector<Column> known_columns_;
};

}  // namespace
}  // namespace sql

Report run_sql(const SqlSource& source, std::string_view query, SqlLimits limits) {
  limits.memory_bytes = std::min(limits.memory_bytes, usable_memory() / 2);
  return sql::Query(source, limits).answer(query);
}

}  // namespace opscope
