#pragma once

#include <boost/core/noinit_adaptor.hpp>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "base/parallel.h"

namespace opscope {

// A vector whose resize() leaves new numbers unset. Its pages are then first touched by the threads that fill it.
template <typename Cell>
using UnfilledVector = std::vector<Cell, boost::noinit_adaptor<std::allocator<Cell>>>;

// `count` cells, each of them `cell(row)`, made on all cores.
template <typename MakeCell>
auto parallel_column(size_t count, MakeCell cell) {
  UnfilledVector<decltype(cell(0))> column(count);
  RowRanges(0, count).for_each([&](size_t first, size_t last) {
    for (size_t row = first; row < last; ++row) column[row] = cell(row);
  });
  return column;
}

// Appends `count` unset cells to columns of one length, and returns the first. Threads that are filling earlier cells
// hold `filling`, shared, so that those do not move meanwhile.
template <typename Column, typename... Others>
size_t append_unfilled(std::shared_mutex& filling, size_t count, Column& column, Others&... others) {
  const size_t first = column.size();
  if (first + count > column.capacity()) {
    // Room that is not yet used takes no memory, and each growth copies everything.
    const std::lock_guard lock(filling);
    column.reserve(4 * (first + count));
    (others.reserve(column.capacity()), ...);
  }
  count == 1 ? (void(column.emplace_back()), ..., void(others.emplace_back()))
             : (column.resize(first + count), ..., others.resize(first + count));
  return first;
}

}  // namespace opscope
