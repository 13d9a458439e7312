#pragma once

#include <algorithm>
#include <deque>
#include <numeric>
#include <string>
#include <vector>

#include "base/gallop.h"
#include "io/sqlite.h"

namespace opscope::gpu {

// Rows of a database by their ids. Ids nearly always count up one by one, and then they take no room.
template <typename Row>
class IdTable {
 public:
  void add(int64_t id, Row row) {
    if (rows_.empty()) first_ = id;
    if (!positions_.empty() || position_of(id) != rows_.size()) {
      for (size_t at = positions_.size(); at < rows_.size(); ++at) positions_.emplace_back(first_ + at, at);
      is_sorted_ &= positions_.back().first <= id;
      positions_.emplace_back(id, rows_.size());
    }
    rows_.push_back(std::move(row));
  }

  // Null where there is none.
  const Row* find(int64_t id) {
    if (positions_.empty()) return position_of(id) < rows_.size() ? &rows_[position_of(id)] : nullptr;
    if (!is_sorted_) std::ranges::sort(positions_);
    is_sorted_ = true;
    latest_ = gallop(positions_, latest_, [&](const auto& one) { return one.first < id; });
    return latest_ < positions_.size() && positions_[latest_].first == id ? &rows_[positions_[latest_].second]
                                                                          : nullptr;
  }
  Row find_or(int64_t id, Row otherwise) {
    const Row* row = find(id);
    return row != nullptr ? *row : otherwise;
  }

 private:
  uint64_t position_of(int64_t id) const { return static_cast<uint64_t>(id) - static_cast<uint64_t>(first_); }

  std::deque<Row> rows_;  // It grows without a second copy.
  int64_t first_ = 0;
  std::vector<std::pair<int64_t, size_t>> positions_;
  bool is_sorted_ = true;
  size_t latest_ = 0;
};

// A database's texts by id. They include the machine's environment, so they stay out of the profile's own pool until an
// event refers to them.
class TextTable {
 public:
  TextTable() = default;
  // Each row is an id and a text.
  explicit TextTable(SqliteRows rows) {
    while (rows.next()) add(rows.integer(0).value_or(kUnknown), rows.text(1));
  }

  void add(int64_t id, std::string_view text) {
    constexpr size_t kBlockBytes = 256 << 10;
    if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < text.size())
      blocks_.emplace_back().reserve(std::max(kBlockBytes, text.size()));
    std::string& block = blocks_.back().append(text);
    texts_.add(id, std::string_view(block).substr(block.size() - text.size()));
  }
  // Empty where there is none.
  std::string_view operator[](int64_t id) { return texts_.find_or(id, {}); }

 private:
  std::deque<std::string> blocks_;
  IdTable<std::string_view> texts_;
};

// Whether the file is a database with a table whose name, in lower case, starts with one of `prefixes`.
inline bool has_table_named(const InputFile& file, std::initializer_list<std::string_view> prefixes) {
  const SqliteFile database(file);
  return std::ranges::any_of(database.tables(), [&](const std::string& table) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return table.starts_with(prefix); });
  });
}

}  // namespace opscope::gpu
