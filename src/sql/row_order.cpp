#include "sql/row_order.h"

#include <algorithm>
#include <numeric>

namespace opscope::sql {
namespace {

// Stable. False if the keys are too many for that.
bool counting_sort(UnfilledVector<uint32_t>& order, const UnfilledVector<int64_t>& keys, bool is_descending) {
  constexpr uint64_t kMostKeys = 1 << 20;
  if (order.empty()) return false;
  const auto [least, most] = std::ranges::minmax(keys);
  if (static_cast<uint64_t>(most) - static_cast<uint64_t>(least) >= kMostKeys) return false;
  const int64_t sign = is_descending ? -1 : 1, first = is_descending ? most : least;
  std::vector<uint32_t> starts(most - least + 2);
  UnfilledVector<uint32_t> sorted(order.size());
  for (const int64_t key : keys) ++starts[sign * (key - first) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (const uint32_t index : order) sorted[starts[sign * (keys[index] - first)]++] = index;
  order = std::move(sorted);
  return true;
}

}  // namespace

RowOrder::RowOrder(const Relation& relation, const Part& part, std::vector<uint32_t> rows,
                   const std::vector<OrderKey>& keys)
    : relation_(relation),
      part_(part),
      rows_(std::move(rows)),
      order_(parallel_column(rows_.size(), [](uint32_t index) { return index; })),
      in_order_(relation.columns.size()) {
  for (const OrderKey key : keys) keys_.emplace_back(key, column_codes(relation, part, key.column, rows_));
  const auto sorts = [&](const auto& key) { return counting_sort(order_, key.second.codes, key.first.is_descending); };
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
