#include "base/parallel.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>

#include "base/machine_limits.h"

namespace opscope {
namespace {

// Runs a TBB algorithm apart from whatever work surrounds it.
// - A thread that waits in it must not pick up outer work, which may want a lock that the thread holds, or load another
//   profile on top of the one in hand.
// - An exception in outer work must not cancel it: a cancelled algorithm returns normally, with its work undone.
template <typename Algorithm>
void run_isolated(Algorithm algorithm) {
  tbb::task_group_context context(tbb::task_group_context::isolated);
  tbb::this_task_arena::isolate([&] { algorithm(context); });
}

}  // namespace

void with_threads(int threads, const std::function<void()>& work) {
  const std::optional<int64_t> quota = core_quota();
  if (threads == 0 && quota && *quota < tbb::info::default_concurrency()) threads = static_cast<int>(*quota);
  if (threads == 0) return work();
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(threads).execute(work);
}

// The server's threads are outside the arena of with_threads(), but under its global limit.
size_t thread_count() {
  return std::min<size_t>(tbb::this_task_arena::max_concurrency(),
                          tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  if (count <= 1) return count == 1 ? work(0) : void();
  std::atomic<size_t> next = 0;
  const auto take_next = [&](size_t /*task*/) { work(next++); };
  run_isolated([&](tbb::task_group_context& context) {
    tbb::parallel_for(size_t{0}, count, take_next, tbb::simple_partitioner(), context);
  });
}

void run_pipeline(const Pipeline& pipeline) {
  size_t produced = 0;
  const auto produce = [&](tbb::flow_control& control) {
    const size_t slot = produced++ % pipeline.slots;
    if (!pipeline.produce(slot)) control.stop();
    return slot;
  };
  const auto stage = [](tbb::filter_mode mode, const std::function<void(size_t)>& work) {
    return tbb::make_filter<size_t, size_t>(mode, [&work](size_t slot) {
      work(slot);
      return slot;
    });
  };
  constexpr tbb::filter_mode kInOrder = tbb::filter_mode::serial_in_order, kParallel = tbb::filter_mode::parallel;
  tbb::filter<void, size_t> stages = tbb::make_filter<void, size_t>(kInOrder, produce) &
                                     stage(kParallel, pipeline.transform) & stage(kInOrder, pipeline.consume);
  if (pipeline.complete) stages = stages & stage(kParallel, pipeline.complete);
  // Items leave in order, so that the slot of the next is free.
  const auto leave = tbb::make_filter<size_t, void>(kInOrder, [](size_t /*slot*/) {});
  run_isolated(
      [&](tbb::task_group_context& context) { tbb::parallel_pipeline(pipeline.slots, stages & leave, context); });
}

}  // namespace opscope
