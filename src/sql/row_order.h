#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sql/column_codes.h"

namespace opscope::sql {

struct OrderKey {
  size_t column = 0;
  bool is_descending = false;
};

// Rows of one part in the order that SQLite would give them, by columns that have codes. They are sorted only as far
// as they are read, so that a query with a LIMIT pays for little more than one pass.
class RowOrder {
 public:
  RowOrder(const Relation& relation, const Part& part, UnfilledVector<uint32_t> rows,
           const std::vector<OrderKey>& keys);

  size_t size() const { return rows_.size(); }
  uint32_t row(size_t place) {
    if (place >= sorted_) sort_further(place);
    return rows_[order_[place]];
  }

  // A column's codes by place. Reading cells in another order than they are stored in misses the cache each time, so a
  // scan that goes on takes whole columns. Null before then, and where the budget has no room for that.
  const ColumnCodes* column_in_order(size_t column, size_t place, Budget& budget) {
    constexpr size_t kLongScan = 1 << 14;
    if (!in_order_[column] && place == kLongScan) put_in_order(column, budget);
    return in_order_[column] ? &*in_order_[column] : nullptr;
  }

 private:
  void sort_further(size_t place);
  void put_in_order(size_t column, Budget& budget);

  const Relation& relation_;
  const Part& part_;
  UnfilledVector<uint32_t> rows_;
  UnfilledVector<uint32_t> order_;  // Indices into `rows_`, as the codes of the keys have.
  std::vector<std::pair<OrderKey, ColumnCodes>> keys_;
  size_t sorted_ = 0;
  std::vector<std::optional<ColumnCodes>> in_order_;  // By column.
};

}  // namespace opscope::sql
