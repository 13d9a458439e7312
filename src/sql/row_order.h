#pragma once

#include <cstdint>
#include <future>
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

  static size_t most_bytes(size_t rows, size_t keys, size_t columns);

  size_t size() const { return rows_.size(); }
  uint32_t row(size_t place) {
    if (!order_.empty() && place >= sorted_) sort_further(place);
    return rows_[order_.empty() ? place : order_[place]];
  }

  // Reading cells in another order than they are stored in misses the cache each time. So a scan that goes on reads
  // ahead, a block of each column that it uses, while SQLite works on the block before. Places must not go back.
  CodedCell cell_ahead(size_t column, size_t place) {
    const Block& block = blocks_[column];
    if (place == block.last) read_block(column);
    return place - block.first < block.last - block.first ? CodedCell{&block.cells, place - block.first} : CodedCell();
  }

 private:
  static constexpr size_t kLongScan = 1 << 14, kBlockRows = 1 << 16;
  struct Block {
    size_t first = kLongScan;
    size_t last = kLongScan;
    ColumnCodes cells;
    std::future<ColumnCodes> next;
  };

  bool sort_by_counting();
  void sort_further(size_t place);
  void read_block(size_t column);

  const Relation& relation_;
  const Part& part_;
  UnfilledVector<uint32_t> rows_;
  // Until `rows_` are in order: indices into them, as the codes of the keys have, and how many of those are sorted.
  UnfilledVector<uint32_t> order_;
  size_t sorted_ = 0;
  std::vector<std::pair<OrderKey, ColumnCodes>> keys_;
  std::vector<Block> blocks_;  // By column.
};

}  // namespace opscope::sql
