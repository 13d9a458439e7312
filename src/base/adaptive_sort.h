#pragma once

#include <algorithm>
#include <iterator>

#include "base/parallel.h"

namespace opscope {

// A stable sort that is close to linear on what profilers write: long runs that are nearly in order. `less` may
// be called on several threads at once.
template <typename Iterator, typename Less>
void adaptive_sort(Iterator first, Iterator last, Less less) {
  if (last - first <= 16) {
    for (Iterator next = first; next != last; ++next) {
      if (next != first && less(*next, *(next - 1))) {
        std::rotate(std::upper_bound(first, next, *next, less), next, next + 1);
      }
    }
    return;
  }
  const Iterator middle = first + (last - first) / 2;
  constexpr ptrdiff_t kWorthTwoTasks = 1 << 17;
  if (last - first < kWorthTwoTasks) {
    adaptive_sort(first, middle, less);
    adaptive_sort(middle, last, less);
  } else {
    parallel_invoke({[&] { adaptive_sort(first, middle, less); }, [&] { adaptive_sort(middle, last, less); }});
  }
  if (!less(*middle, *(middle - 1))) return;
  std::inplace_merge(std::upper_bound(first, middle, *middle, less), middle,
                     std::lower_bound(middle, last, *(middle - 1), less), less);
}

}  // namespace opscope
