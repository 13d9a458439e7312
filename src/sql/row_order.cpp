#include "sql/row_order.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

#include "base/parallel.h"

namespace opscope::sql {
namespace {

constexpr size_t kRowsOfATask = 1 << 16;

void for_pieces(size_t count, const std::function<void(size_t first, size_t last)>& work) {
  parallel_for((count + kRowsOfATask - 1) / kRowsOfATask,
               [&](size_t piece) { work(piece * kRowsOfATask, std::min(count, (piece + 1) * kRowsOfATask)); });
}

// Each row's place among the distinct texts. The empty text, which is null, comes first.
std::vector<int64_t> text_ranks(const Part& part, size_t column, const std::vector<uint32_t>& rows) {
  std::vector<int64_t> ranks(part.size());
  absl::flat_hash_map<const char*, uint32_t> codes;
  std::vector<std::string_view> texts;
  for (const uint32_t row : rows) {
    const std::string_view text = part.text(row, column);
    const auto code = codes.try_emplace(text.empty() ? nullptr : text.data(), texts.size());
    if (code.second) texts.push_back(text);
    ranks[row] = code.first->second;
  }
  std::vector<std::string_view> sorted = texts;
  std::ranges::sort(sorted);
  std::vector<int64_t> rank_of_code(texts.size());
  std::ranges::transform(texts, rank_of_code.begin(), [&](std::string_view text) {
    return std::ranges::lower_bound(sorted, text) - sorted.begin();
  });
  for (const uint32_t row : rows) ranks[row] = rank_of_code[ranks[row]];
  return ranks;
}

std::vector<int64_t> integer_keys(const Part& part, size_t column, const std::vector<uint32_t>& rows) {
  std::vector<int64_t> keys(part.size());
  for_pieces(rows.size(), [&](size_t first, size_t last) {
    for (size_t index = first; index < last; ++index) {
      const Value value = part.cell(rows[index], column);
      keys[rows[index]] = value.integer() != nullptr ? *value.integer() : INT64_MIN;
    }
  });
  return keys;
}

// Stable. False if the keys are too many for that.
bool counting_sort(std::vector<uint32_t>& rows, const std::vector<int64_t>& keys) {
  constexpr uint64_t kMostKeys = 1 << 20;
  int64_t least = INT64_MAX, most = INT64_MIN;
  for (const uint32_t row : rows) {
    least = std::min(least, keys[row]);
    most = std::max(most, keys[row]);
  }
  if (rows.empty() || static_cast<uint64_t>(most) - static_cast<uint64_t>(least) >= kMostKeys) return false;
  std::vector<uint32_t> starts(most - least + 2), sorted(rows.size());
  for (const uint32_t row : rows) ++starts[keys[row] - least + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (const uint32_t row : rows) sorted[starts[keys[row] - least]++] = row;
  rows = std::move(sorted);
  return true;
}

}  // namespace

bool can_order_by(const Relation& relation, size_t column) {
  const Unit unit = relation.columns[column].unit;
  return relation.is_model && (relation.has_lasting_text(column) || unit == Unit::kId || unit == Unit::kNanos ||
                               unit == Unit::kCount || unit == Unit::kBytes);
}

RowOrder::RowOrder(const Relation& relation, const Part& part, std::vector<uint32_t> rows,
                   const std::vector<OrderKey>& keys)
    : rows_(std::move(rows)) {
  for (const OrderKey key : keys) {
    keys_.push_back(relation.has_lasting_text(key.column) ? text_ranks(part, key.column, rows_)
                                                          : integer_keys(part, key.column, rows_));
    if (key.is_descending) std::ranges::for_each(keys_.back(), [](int64_t& value) { value = ~value; });
  }
  if (std::all_of(keys_.rbegin(), keys_.rend(),
                  [&](const std::vector<int64_t>& one) { return counting_sort(rows_, one); })) {
    sorted_ = rows_.size();
    keys_.clear();
  }
}

void RowOrder::sort_further(size_t place) {
  constexpr size_t kFirstRows = 1024;
  const auto is_before = [&](uint32_t a, uint32_t b) {
    for (const std::vector<int64_t>& key : keys_) {
      if (key[a] != key[b]) return key[a] < key[b];
    }
    return a < b;
  };
  const auto rest = rows_.begin() + sorted_;
  sorted_ = place < kFirstRows ? std::min(kFirstRows, rows_.size()) : rows_.size();
  sorted_ < rows_.size() ? std::partial_sort(rest, rows_.begin() + sorted_, rows_.end(), is_before)
                         : std::sort(rest, rows_.end(), is_before);
}

}  // namespace opscope::sql
