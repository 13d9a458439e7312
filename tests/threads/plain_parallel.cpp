// base/parallel.h on plain threads, for the preset `threads`. ThreadSanitizer cannot see the locks inside Debian's TBB,
// and would report every hand-over as a race.

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

#include "base/parallel.h"

namespace opscope {
namespace {

thread_local size_t most_threads = 4;

void on_threads(size_t count, const std::function<void(size_t)>& work) {
  const auto run = [&, limit = most_threads](size_t thread) {
    most_threads = limit;
    work(thread);
  };
  std::vector<std::future<void>> others;
  for (size_t thread = 1; thread < count; ++thread) others.push_back(std::async(std::launch::async, run, thread));
  run(0);
  for (std::future<void>& other : others) other.get();
}

// Lets items through a stage one at a time, in order.
class Turnstile {
 public:
  // False once it is closed. It closes when `work` returns false.
  bool pass(size_t item, const std::function<bool()>& work) {
    std::unique_lock lock(mutex_);
    turned_.wait(lock, [&] { return is_closed_ || next_ == item; });
    is_closed_ = is_closed_ || !work();
    ++next_;
    turned_.notify_all();
    return !is_closed_;
  }
  void close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    turned_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable turned_;
  size_t next_ = 0;
  bool is_closed_ = false;
};

}  // namespace

void with_threads(int threads, const std::function<void()>& work) {
  std::async(std::launch::async, [&] {
    if (threads > 0) most_threads = threads;
    work();
  }).get();
}

size_t thread_count() { return most_threads; }

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  on_threads(std::min(count, most_threads), [&](size_t /*thread*/) {
    for (size_t index = 0; (index = next.fetch_add(1, std::memory_order_relaxed)) < count;) work(index);
  });
}

void run_pipeline(const Pipeline& pipeline) {
  Turnstile entry, exit;
  on_threads(pipeline.slots, [&](size_t slot) {
    try {
      for (size_t item = slot; entry.pass(item, [&] { return pipeline.produce(slot); }); item += pipeline.slots) {
        pipeline.transform(slot);
        exit.pass(item, [&] {
          pipeline.consume(slot);
          return true;
        });
        if (pipeline.complete) pipeline.complete(slot);
      }
    } catch (...) {
      entry.close();
      exit.close();
      throw;
    }
  });
}

}  // namespace opscope
