#pragma once

#include <algorithm>
#include <vector>

namespace opscope {

// As std::partition_point, but as an index, and quick where the answer is at `near` or soon after it.
template <typename Item, typename IsBefore>
size_t gallop(const std::vector<Item>& items, size_t near, IsBefore is_before) {
  size_t low = near > 0 && is_before(items[near - 1]) ? near : 0, high = low;
  for (size_t step = 1; high < items.size() && is_before(items[high]); step *= 2) {
    low = high + 1;
    high = std::min(high + step, items.size());
  }
  return std::partition_point(items.begin() + low, items.begin() + high, is_before) - items.begin();
}

}  // namespace opscope
