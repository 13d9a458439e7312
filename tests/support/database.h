#pragma once

#include <gtest/gtest.h>
#include <sqlite3.h>

#include <string>

namespace opscope::test {

// Writes a real SQLite file for a test to read.
class TestDatabase {
 public:
  explicit TestDatabase(const std::string& path) { EXPECT_EQ(sqlite3_open(path.c_str(), &connection_), SQLITE_OK); }
  TestDatabase(const TestDatabase&) = delete;
  TestDatabase& operator=(const TestDatabase&) = delete;
  ~TestDatabase() { sqlite3_close(connection_); }

  TestDatabase& run(std::string_view sql) {
    const std::string quick = std::string("PRAGMA synchronous = OFF;").append(sql);
    EXPECT_EQ(sqlite3_exec(connection_, quick.c_str(), nullptr, nullptr, nullptr), SQLITE_OK)
        << sqlite3_errmsg(connection_);
    return *this;
  }

 private:
  sqlite3* connection_ = nullptr;
};

}  // namespace opscope::test
