#pragma once

#include <cstdint>
#include <vector>

#include "sql/relation.h"

namespace opscope::sql {

struct OrderKey {
  size_t column = 0;
  bool is_descending = false;
};

// Whether RowOrder can sort by the column.
bool can_order_by(const Relation& relation, size_t column);

// Rows of one part in the order that SQLite would give them: nulls first, and text by its bytes. They are sorted only
// as far as they are read, so that a query with a LIMIT pays for little more than one pass.
class RowOrder {
 public:
  RowOrder(const Relation& relation, const Part& part, std::vector<uint32_t> rows, const std::vector<OrderKey>& keys);

  size_t size() const { return rows_.size(); }
  uint32_t row(size_t place) {
    if (place >= sorted_) sort_further(place);
    return rows_[place];
  }

 private:
  void sort_further(size_t place);

  std::vector<uint32_t> rows_;
  std::vector<std::vector<int64_t>> keys_;  // By key and then by row. Ascending.
  size_t sorted_ = 0;
};

}  // namespace opscope::sql
