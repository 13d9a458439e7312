#pragma once

#include "base/output_file.h"
#include "export/redactor.h"
#include "export/row_batch.h"
#include "sql/connection.h"

namespace opscope {

// Writes tables into a new SQLite file, which appears with commit(). Throws FileError.
class DatabaseWriter {
 public:
  DatabaseWriter(const std::string& path, Redactor& redactor);

  void create(const sql::Relation& relation);
  void insert(const sql::Relation& relation, sql::PartKey key);
  void add(const std::string& name, const Table& table);  // Both of those.
  void commit();

 private:
  void insert_rows(const sql::Relation& relation, const sql::Part& part);
  void insert_batches(const sql::Relation& relation, const sql::Part& part);
  void insert_batch(const sql::Relation& relation, RowBatch& batch, std::optional<int64_t>& last_id);
  sql::Statement prepare(const std::string& text) const;
  void run(const sql::Statement& statement, const Row& values) const;
  void execute(const std::string& text) const;
  void check(int status) const;

  std::string path_;
  OutputFile file_;
  Redactor& redactor_;
  std::vector<Row> final_definitions_;  // Each with its table's name.
  const RowBatch* batch_ = nullptr;     // The one that is being inserted.
  sql::Connection connection_;
};

}  // namespace opscope
