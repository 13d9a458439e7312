#include "base/parallel.h"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

namespace opscope {

void with_threads(int threads, const std::function<void()>& work) {
  if (threads == 0) return work();
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(threads).execute(work);
}

size_t thread_count() { return tbb::this_task_arena::max_concurrency(); }

// Both loops are isolated: a thread that waits in one must not pick up outer work, which may want a lock that it holds
// or load another profile on top of the one in hand.

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(size_t{0}, count, work, tbb::simple_partitioner()); });
}

void parallel_for_many(size_t count, const std::function<void(size_t)>& work) {
  constexpr size_t kBatch = 1024;
  parallel_for((count + kBatch - 1) / kBatch, [&](size_t batch) {
    for (size_t index = batch * kBatch; index < count && index < (batch + 1) * kBatch; ++index) work(index);
  });
}

void run_pipeline(const Pipeline& pipeline) {
  size_t produced = 0;
  const auto produce = [&](tbb::flow_control& control) {
    const size_t slot = produced++ % pipeline.slots;
    if (!pipeline.produce(slot)) control.stop();
    return slot;
  };
  const auto transform = [&](size_t slot) {
    pipeline.transform(slot);
    return slot;
  };
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_pipeline(pipeline.slots,
                           tbb::make_filter<void, size_t>(tbb::filter_mode::serial_in_order, produce) &
                               tbb::make_filter<size_t, size_t>(tbb::filter_mode::parallel, transform) &
                               tbb::make_filter<size_t, void>(tbb::filter_mode::serial_in_order, pipeline.consume));
  });
}

}  // namespace opscope
