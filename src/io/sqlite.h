#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "io/input_file.h"

struct sqlite3;
struct sqlite3_stmt;

namespace opscope {

constexpr bool is_sqlite(std::string_view head) { return head.starts_with(std::string_view("SQLite format 3\0", 16)); }

// A name or, with a single quote as the mark, a text as SQL writes it.
std::string sql_quoted(std::string_view name, char mark = '"');

// The result of a query. It must not outlive its database.
class SqliteRows {
 public:
  // Throws FileError where the database is damaged.
  bool next();

  // Of the current row, by position. Numbers that are stored as text count. Text is valid until the next row.
  std::string_view text(size_t column) const;
  std::optional<int64_t> integer(size_t column) const { return scaled(column, 0); }
  std::optional<int64_t> scaled(size_t column, int scale) const;  // The number times 10^`scale`.
  std::optional<double> number(size_t column) const;

 private:
  friend class SqliteFile;
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };

  std::string file_;
  std::unique_ptr<sqlite3_stmt, Finalize> statement_;  // Null for no rows.
};

// A database that is only read, by one thread at a time. Nothing is written beside it: one that is compressed, in an
// archive or has a write-ahead log is copied to the temporary folder first, and removed from there at once.
class SqliteFile {
 public:
  // Throws FileError.
  explicit SqliteFile(const InputFile& file, Progress* progress = nullptr);

  // Views do not count, so that reading never runs SQL from the file.
  bool has_table(std::string_view name) const;
  const std::vector<std::string>& tables() const { return tables_; }  // In lower case.
  std::vector<std::string> columns_of(std::string_view table) const;
  // Those columns of each row, in stored order. Each is given as "blockDim|blockNum", in any letter case. A column that
  // is not there reads as null, and a table that is not there has no rows. `condition` is SQL that picks rows.
  SqliteRows rows(std::string_view table, const std::vector<std::string_view>& columns,
                  std::string_view condition = "1") const;
  SqliteRows query(const std::string& sql) const;
  // As rows(), for tables of millions of rows of integers. `take` gets many rows at a time, one after another, with
  // kUnknown for what is no number.
  void scan_integers(std::string_view table, const std::vector<std::string_view>& columns,
                     const std::function<void(std::span<const int64_t>)>& take, std::string_view condition = "1") const;
  // The same, a row at a time. `take` gets a pointer to its cells.
  template <typename Take>
  void scan_rows(std::string_view table, const std::vector<std::string_view>& columns, Take take,
                 std::string_view condition = "1") const {
    const auto take_each = [&](std::span<const int64_t> cells) {
      for (size_t first = 0; first < cells.size(); first += columns.size()) take(&cells[first]);
    };
    scan_integers(table, columns, take_each, condition);
  }

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };

  void open(const std::string& path, bool immutable);
  std::string select_list(std::string_view table, const std::vector<std::string_view>& columns) const;

  std::string file_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::vector<std::string> tables_;  // In lower case.
};

}  // namespace opscope
