#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <vector>

namespace opscope {

// Runs `work` on at most `threads` threads; 0 means one for each core that the process may use.
void with_threads(int threads, const std::function<void()>& work);

size_t thread_count();

// Calls `work` for each index below `count`. It returns only when all are done, or throws what one of them threw.
void parallel_for(size_t count, const std::function<void(size_t index)>& work);

// Runs the jobs side by side. They are taken up in order, so the longest should come first.
inline void parallel_invoke(std::initializer_list<std::function<void()>> jobs) {
  parallel_for(jobs.size(), [&](size_t job) { jobs.begin()[job](); });
}

// As parallel_for, for many small pieces of work, which it hands out in batches.
inline void parallel_for_many(size_t count, const std::function<void(size_t index)>& work) {
  constexpr size_t kBatch = 1024;
  parallel_for((count + kBatch - 1) / kBatch, [&](size_t batch) {
    for (size_t index = batch * kBatch; index < count && index < (batch + 1) * kBatch; ++index) work(index);
  });
}

// The rows of a column from `first` up to `last`, in ranges that are each worth a task. The cuts do not depend on the
// number of threads, so no result does.
class RowRanges {
 public:
  RowRanges(size_t first, size_t last) : first_(first), last_(last) {}

  size_t size() const { return (last_ - first_ + kRows - 1) / kRows; }
  size_t begin_of(size_t range) const { return std::min(first_ + range * kRows, last_); }

  // Calls `work(first, last)` for each range, on all cores.
  template <typename Work>
  void for_each(Work work) const {
    parallel_for(size(), [&](size_t range) { work(begin_of(range), begin_of(range + 1)); });
  }
  // The same, with what each call returned, in order.
  template <typename Work>
  auto map(Work work) const {
    std::vector<decltype(work(0, 0))> results(size());
    parallel_for(size(), [&](size_t range) { results[range] = work(begin_of(range), begin_of(range + 1)); });
    return results;
  }
  // The items that `work(row, items)` appends for each row, in the order of the rows.
  template <typename Item, typename Work>
  std::vector<Item> collect(Work work) const {
    std::vector<std::vector<Item>> parts = map([&](size_t first, size_t last) {
      std::vector<Item> items;
      for (size_t row = first; row < last; ++row) work(row, items);
      return items;
    });
    if (parts.size() == 1) return std::move(parts.front());
    size_t count = 0;
    for (const std::vector<Item>& part : parts) count += part.size();
    std::vector<Item> all;
    all.reserve(count);
    for (const std::vector<Item>& part : parts) all.insert(all.end(), part.begin(), part.end());
    return all;
  }

 private:
  static constexpr size_t kRows = 1 << 16;

  size_t first_;
  size_t last_;
};

// Moves items through its stages, at most `slots` at a time. Each item owns a slot number until it has passed the last.
// `produce` and `consume` run one at a time and in order; `produce` returns false when there is no further item.
struct Pipeline {
  size_t slots = 1;
  std::function<bool(size_t slot)> produce;
  std::function<void(size_t slot)> transform;
  std::function<void(size_t slot)> consume;
  std::function<void(size_t slot)> complete;  // Optional. It runs side by side, as `transform` does.
};
void run_pipeline(const Pipeline& pipeline);

// Enough to keep all cores busy, but few enough that their buffers stay small.
inline size_t pipeline_slots() { return std::min<size_t>(2 * thread_count(), 32); }

}  // namespace opscope
