#pragma once

#include <algorithm>

namespace opscope {

// As std::partition_point, but as an index, and quick where the answer is at `near` or soon after it.
template <typename Items, typename IsBefore>
size_t gallop(const Items& items, size_t near, IsBefore is_before) {
  const bool has_hint = near > 0 && is_before(items[near - 1]);
  size_t low = has_hint ? near : 0, high = has_hint ? near : items.size();
  for (size_t step = 1; high < items.size() && is_before(items[high]); step *= 2) {
    low = high + 1;
    high = std::min(high + step, items.size());
  }
  return std::partition_point(items.begin() + low, items.begin() + high, is_before) - items.begin();
}

}  // namespace opscope
