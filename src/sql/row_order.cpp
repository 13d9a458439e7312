#include "sql/row_order.h"

#include <algorithm>
#include <numeric>
#include "base/counting_sort.h"

namespace opscope::sql {
namespace {

// Stable. False if the keys are too many for that.
bool sort_by_few_keys(UnfilledVector<uint32_t>& order, const UnfilledVector<int64_t>& keys, bool is_descending) {
  constexpr uint64_t kMostKeys = 1 << 20;
  if (order.empty()) return false;
  const auto range_of = [&](size_t first, size_t last) {
    const auto found = std::ranges::minmax(std::span(keys).subspan(first, last - first));
    return Interval{found.min, found.max};
  };
  const std::vector<Interval> ranges = RowRanges(0, keys.size()).map(range_of);
  const Interval all = std::accumulate(ranges.begin(), ranges.end(), ranges.front(), hull);
  if (static_cast<uint64_t>(all.end) - static_cast<uint64_t>(all.start) >= kMostKeys) return false;
  const auto bucket_of = [&](uint32_t index) {
    return is_descending ? all.end - keys[index] : keys[index] - all.start;
  };
  const size_t buckets = all.length() + 1;
  UnfilledVector<uint32_t> sorted(order.size());
  counting_sort(
      order.size(), buckets, [&](size_t place) { return bucket_of(order[place]); },
      [&](size_t from, size_t to) { sorted[to] = order[from]; });
  order = std::move(sorted);
  return true;
}

}  // namespace

RowOrder::RowOrder(const Relation& relation, const Part& part, UnfilledVector<uint32_t> rows,
                   const std::vector<OrderKey>& keys)
    : relation_(relation),
      part_(part),
      rows_(std::move(rows)),
      order_(parallel_column(rows_.size(), [](uint32_t index) { return index; })),
      in_order_(relation.columns.size()) {
  for (const OrderKey key : keys) keys_.emplace_back(key, column_codes(relation, part, key.column, rows_));
  const auto sorts = [&](const auto& key) {
    return sort_by_few_keys(order_, key.second.codes, key.first.is_descending);
  };
  if (std::all_of(keys_.rbegin(), keys_.rend(), sorts)) sorted_ = rows_.size();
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
  const auto rest = order_.begin() + sorted_;
  sorted_ = place < kFirstRows ? std::min(kFirstRows, order_.size()) : order_.size();
  sorted_ < order_.size() ? std::partial_sort(rest, order_.begin() + sorted_, order_.end(), is_before)
                          : std::sort(rest, order_.end(), is_before);
}

void RowOrder::put_in_order(size_t column, Budget& budget) {
  if (!has_codes(relation_, column) || !budget.take_spare_memory(2 * size() * sizeof(int64_t))) return;
  if (sorted_ < size()) sort_further(size());
  const auto key = std::ranges::find(keys_, column, [](const auto& one) { return one.first.column; });
  ColumnCodes stored = key != keys_.end() ? std::move(key->second) : column_codes(relation_, part_, column, rows_);
  in_order_[column] = {parallel_column(size(), [&](size_t place) { return stored.codes[order_[place]]; }),
                       std::move(stored.texts)};
}

}  // namespace opscope::sql
