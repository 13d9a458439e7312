#include "io/sqlite.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <exception>
#include <filesystem>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "io/scratch_folder.h"

namespace opscope {
namespace {

// It lies beside the database, compressed as that is. SQLite follows a link to the database first.
std::optional<InputFile> write_ahead_log(const InputFile& file) {
  std::error_code unresolved;
  const std::filesystem::path target = file.is_on_disk() ? std::filesystem::canonical(file.name(), unresolved) : "";
  for (const InputFile& database : {file, target.empty() ? file : file.renamed(target)}) {
    std::string name = database.name().substr(database.name().rfind('/') + 1);
    name.insert(database.base_name().size(), "-wal");
    if (std::optional<InputFile> log = database.neighbour(name)) return log;
  }
  return std::nullopt;
}

std::string read_only_uri(const std::string& path, bool immutable) {
  std::string uri = path.starts_with('/') ? "file://" : "file:./";
  for (const char c : path) uri += c == '%' ? "%25" : c == '?' ? "%3F" : c == '#' ? "%23" : std::string(1, c);
  return uri + (immutable ? "?immutable=1" : "?mode=ro");
}

[[noreturn]] void throw_database_error(const std::string& file, sqlite3* connection) {
  const bool damaged = sqlite3_errcode(connection) == SQLITE_CORRUPT;
  throw FileError(file, damaged ? "the database is damaged or cut off"
                                : fmt::format("cannot read the database: {}", sqlite3_errmsg(connection)));
}

struct IntegerScan {
  const std::function<void(std::span<const int64_t>)>& take;
  std::vector<int64_t> cells;
  size_t filled = 0;
  std::exception_ptr failure;  // It must not unwind through SQLite.
};

int64_t integer_in(sqlite3_value* value) {
  if (sqlite3_value_type(value) == SQLITE_INTEGER) return sqlite3_value_int64(value);
  const int type = sqlite3_value_numeric_type(value);
  return type == SQLITE_INTEGER || type == SQLITE_FLOAT ? sqlite3_value_int64(value) : kUnknown;
}

void gather_integers(sqlite3_context* context, int count, sqlite3_value** values) {
  IntegerScan& scan = *static_cast<IntegerScan*>(sqlite3_user_data(context));
  for (int column = 0; column < count; ++column) scan.cells[scan.filled++] = integer_in(values[column]);
  if (scan.filled < scan.cells.size()) return;
  scan.filled = 0;
  try {
    scan.take(scan.cells);
  } catch (...) {
    scan.failure = std::current_exception();
    sqlite3_result_error_code(context, SQLITE_ABORT);
  }
}

}  // namespace

std::string sql_quoted(std::string_view name, char mark) {
  std::string quoted(1, mark);
  for (const char c : name) quoted.append(c == mark ? 2 : 1, c);
  return quoted + mark;
}

void SqliteRows::Finalize::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

bool SqliteRows::next() {
  if (!statement_) return false;
  const int status = sqlite3_step(statement_.get());
  if (status == SQLITE_ROW) return true;
  if (status != SQLITE_DONE) throw_database_error(file_, sqlite3_db_handle(statement_.get()));
  statement_.reset();
  return false;
}

std::string_view SqliteRows::text(size_t column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), static_cast<int>(column)));
  if (text == nullptr) return {};
  return {text, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), static_cast<int>(column)))};
}

std::optional<int64_t> SqliteRows::scaled(size_t column, int scale) const {
  const auto index = static_cast<int>(column);
  const int type = sqlite3_column_type(statement_.get(), index);
  if (type == SQLITE_NULL) return std::nullopt;
  if (type == SQLITE_INTEGER && scale == 0) return sqlite3_column_int64(statement_.get(), index);
  // SQLite's own text for a real has only 15 digits, which is too few for a timestamp.
  if (type == SQLITE_FLOAT)
    return parse_scaled(fmt::format("{}", sqlite3_column_double(statement_.get(), index)), scale);
  return parse_scaled(trim(text(column)), scale);
}

std::optional<double> SqliteRows::number(size_t column) const {
  const int type = sqlite3_column_type(statement_.get(), static_cast<int>(column));
  if (type != SQLITE_INTEGER && type != SQLITE_FLOAT) return parse_double(trim(text(column)));
  return sqlite3_column_double(statement_.get(), static_cast<int>(column));
}

void SqliteFile::Close::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }

SqliteFile::SqliteFile(const InputFile& file, Progress* progress) : file_(file.name()) {
  const std::optional<InputFile> log = write_ahead_log(file);
  const bool has_log = log && log->size() > 0;
  if (file.is_on_disk() && !has_log && is_sqlite(file.open_stored()->take(16))) {
    open(file_, true);
    if (progress != nullptr) progress->done += file.size();
    return;
  }
  const ScratchFolder scratch;
  if (has_log) scratch.copy(*log, "copy.db-wal", nullptr);
  open(scratch.copy(file, "copy.db", progress), !has_log);
}

void SqliteFile::open(const std::string& path, bool immutable) {
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(read_only_uri(path, immutable).c_str(), &connection,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  if (status != SQLITE_OK) throw_database_error(file_, connection);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  SqliteRows names = query("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0");
  while (names.next()) tables_.push_back(lower(names.text(0)));
  // SQLite notices missing pages, but reads the missing part of a last page as zeros.
  const auto setting = [&](const char* pragma) {
    SqliteRows row = query(pragma);
    return row.next() ? row.integer(0).value_or(0) : 0;
  };
  std::error_code unknown;
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path, unknown));
  if (immutable && !unknown && size < setting("PRAGMA page_count") * setting("PRAGMA page_size"))
    throw FileError(file_, "the database is damaged or cut off");
}

bool SqliteFile::has_table(std::string_view name) const { return std::ranges::count(tables_, lower(name)) > 0; }

std::vector<std::string> SqliteFile::columns_of(std::string_view table) const {
  std::vector<std::string> names;
  for (SqliteRows info = query("PRAGMA table_info(" + sql_quoted(table) + ")"); info.next();) {
    names.emplace_back(info.text(1));
  }
  return names;
}

std::string SqliteFile::select_list(std::string_view table, const std::vector<std::string_view>& columns) const {
  std::vector<std::string> present = columns_of(table), selected;
  for (std::string& name : present) name = lower(name);
  for (const std::string_view alternatives : columns) {
    const std::vector<std::string_view> names = split(alternatives, '|');
    const auto found = std::ranges::find_if(
        names, [&](std::string_view name) { return std::ranges::count(present, lower(name)) > 0; });
    selected.push_back(found == names.end() ? "NULL" : sql_quoted(*found));
  }
  return join(selected, ", ");
}

SqliteRows SqliteFile::rows(std::string_view table, const std::vector<std::string_view>& columns,
                            std::string_view condition) const {
  if (!has_table(table)) return {};
  return query(
      fmt::format("SELECT {} FROM {} NOT INDEXED WHERE {}", select_list(table, columns), sql_quoted(table), condition));
}

// An aggregate function sees each row inside SQLite's own loop, which costs half as much as stepping through them.
void SqliteFile::scan_integers(std::string_view table, const std::vector<std::string_view>& columns,
                               const std::function<void(std::span<const int64_t>)>& take,
                               std::string_view condition) const {
  if (!has_table(table)) return;
  constexpr size_t kRowsAtOnce = 1024;
  IntegerScan scan{take, std::vector<int64_t>(kRowsAtOnce * columns.size())};
  sqlite3_create_function(connection_.get(), "scan_integers", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, &scan, nullptr,
                          gather_integers, [](sqlite3_context* /*context*/) {});
  try {
    query(fmt::format("SELECT scan_integers({}) FROM {} NOT INDEXED WHERE {}", select_list(table, columns),
                      sql_quoted(table), condition))
        .next();
  } catch (const FileError&) {
    if (!scan.failure) throw;
  }
  if (scan.failure) std::rethrow_exception(scan.failure);
  take({scan.cells.data(), scan.filled});
}

SqliteRows SqliteFile::query(const std::string& sql) const {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
    throw_database_error(file_, connection_.get());
  }
  SqliteRows rows;
  rows.file_ = file_;
  rows.statement_.reset(statement);
  return rows;
}

}  // namespace opscope
