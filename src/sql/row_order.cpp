#include "sql/row_order.h"

#include <algorithm>
#include <numeric>

#include "base/counting_sort.h"
#include "base/run_ahead.h"

namespace opscope::sql {
namespace {

// The least and the greatest key, unless they are too far apart to count each value.
std::optional<Interval> narrow_range_of(const UnfilledVector<int64_t>& keys) {
  constexpr uint64_t kMostKeys = 1 << 20;
  const auto range_of = [&](size_t first, size_t last) {
    const auto found = std::ranges::minmax(std::span(keys).subspan(first, last - first));
    return Interval{found.min, found.max};
  };
  const std::vector<Interval> ranges = RowRanges(0, keys.size()).map(range_of);
  const Interval all = std::accumulate(ranges.begin(), ranges.end(), ranges.front(), hull);
  return static_cast<uint64_t>(all.end) - static_cast<uint64_t>(all.start) < kMostKeys ? std::optional(all)
                                                                                       : std::nullopt;
}

}  // namespace

RowOrder::RowOrder(const Relation& relation, const Part& part, UnfilledVector<uint32_t> rows,
                   const std::vector<OrderKey>& keys)
    : relation_(relation), part_(part), rows_(std::move(rows)), blocks_(relation.columns.size()) {
  if (rows_.empty()) return;
  for (const OrderKey key : keys) keys_.emplace_back(key, column_codes(relation, part, key.column, rows_));
  if (!sort_by_counting()) order_ = parallel_column(size(), [](uint32_t index) { return index; });
}

size_t RowOrder::most_bytes(size_t rows, size_t keys, size_t columns) {
  const size_t block_rows = rows > kLongScan ? std::min(rows, 2 * kBlockRows) : 0;
  return rows * 3 * sizeof(uint32_t) + (rows * keys + block_rows * columns) * sizeof(int64_t);
}

bool RowOrder::sort_by_counting() {
  std::vector<Interval> ranges;
  for (const auto& key : keys_) {
    const std::optional<Interval> range = narrow_range_of(key.second.codes);
    if (!range) return false;
    ranges.push_back(*range);
  }
  UnfilledVector<uint32_t> order;
  const auto index_at = [&](size_t place) { return order.empty() ? place : order[place]; };
  for (size_t key = keys_.size(); key-- > 0;) {
    const int64_t* const codes = keys_[key].second.codes.data();
    const int64_t sign = keys_[key].first.is_descending ? -1 : 1;
    const int64_t first = sign < 0 ? ranges[key].end : ranges[key].start;
    UnfilledVector<uint32_t> sorted(size());
    counting_sort(
        size(), ranges[key].length() + 1, [&](size_t place) { return (codes[index_at(place)] - first) * sign; },
        [&](size_t from, size_t to) { sorted[to] = key == 0 ? rows_[index_at(from)] : index_at(from); });
    order = std::move(sorted);
  }
  rows_ = std::move(order);
  keys_.clear();
  return true;
}

void RowOrder::sort_further(size_t place) {
  constexpr size_t kFirstRows = 1024;
  const auto is_before = [&](uint32_t a, uint32_t b) {
    for (const auto& key : keys_) {
      const UnfilledVector<int64_t>& codes = key.second.codes;
      if (codes[a] != codes[b]) return (codes[a] < codes[b]) != key.first.is_descending;
    }
    return a < b;
  };
  if (place < kFirstRows && size() > kFirstRows) {
    sorted_ = kFirstRows;
    return std::partial_sort(order_.begin(), order_.begin() + sorted_, order_.end(), is_before);
  }
  std::sort(order_.begin() + sorted_, order_.end(), is_before);
  keys_.clear();
  rows_ = parallel_column(size(), [&](size_t index) { return rows_[order_[index]]; });
  order_ = UnfilledVector<uint32_t>();
}

void RowOrder::read_block(size_t column) {
  if (!has_codes(relation_, column)) return;
  if (!order_.empty()) sort_further(size());
  Block& block = blocks_[column];
  const auto read_from = [this, column](size_t first, ColumnCodes room) {
    const std::span<const uint32_t> rows = std::span(rows_).subspan(first, std::min(kBlockRows, size() - first));
    return column_codes(relation_, part_, column, rows, std::move(room));
  };
  ColumnCodes room = std::exchange(block.cells, block.next.valid() ? block.next.get() : read_from(block.last, {}));
  block.first = std::exchange(block.last, block.last + block.cells.codes.size());
  if (block.last == size()) return;
  block.next =
      run_ahead([=, first = block.last, own = std::move(room)]() mutable { return read_from(first, std::move(own)); });
}

}  // namespace opscope::sql
