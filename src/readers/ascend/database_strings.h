#pragma once

#include "io/sqlite.h"
#include "readers/ascend/capture.h"

namespace opscope::ascend {

// STRING_IDS or one of the ENUM tables. Their ids are sparse and large.
class DatabaseStrings {
 public:
  DatabaseStrings(const SqliteFile& database, std::string_view table, StringPool& strings) : strings_(strings) {
    for (SqliteRows rows = database.rows(table, {"id", "value|name"}); rows.next();) {
      const std::optional<int64_t> key = rows.integer(0);
      if (key && rows.text(1) != "N/A") ids_[*key] = strings.intern(rows.text(1));
    }
  }

  bool empty() const { return ids_.empty(); }
  // The string that a cell of the current row stands for; empty if there is none.
  StringId id(const SqliteRows& rows, size_t column) const {
    const auto found = ids_.find(rows.integer(column).value_or(kUnknown));
    return found == ids_.end() ? StringId::kEmpty : found->second;
  }
  std::string_view text(const SqliteRows& rows, size_t column) const { return strings_[id(rows, column)]; }

 private:
  const StringPool& strings_;
  absl::flat_hash_map<int64_t, StringId> ids_;
};

}  // namespace opscope::ascend
