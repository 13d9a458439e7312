// base/parallel.h for `opscope-critical-path`, which is opscope on one thread, with a stopwatch. At its end it prints
// its CPU time, and how much of that would be left on any number of cores: all that runs outside parallel work, the
// longest task of each parallel_for(), and the ordered stages of each pipeline. Those two stages overlap, but both are
// counted.

#include <algorithm>
#include <cstdio>
#include <ctime>

#include "base/parallel.h"

namespace opscope {
namespace {

double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

double hidden_seconds = 0;  // Of work that other work would have covered.

double serial_seconds() { return cpu_seconds() - hidden_seconds; }

// Tasks that would run side by side.
class SideBySide {
 public:
  void run(const std::function<void(size_t)>& work, size_t index) {
    const double start = serial_seconds();
    work(index);
    const double own = serial_seconds() - start;
    hidden_seconds += std::min(own, longest_);
    longest_ = std::max(longest_, own);
  }

 private:
  double longest_ = 0;
};

[[gnu::destructor]] void print_times() { std::printf("\n%.6f %.6f\n", cpu_seconds(), serial_seconds()); }

}  // namespace

void with_threads(int /*threads*/, const std::function<void()>& work) { work(); }

size_t thread_count() { return 16; }

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  SideBySide tasks;
  for (size_t index = 0; index < count; ++index) tasks.run(work, index);
}

void run_pipeline(const Pipeline& pipeline) {
  SideBySide transforms, completions;
  for (size_t slot = 0; pipeline.produce(slot); slot = (slot + 1) % pipeline.slots) {
    transforms.run(pipeline.transform, slot);
    pipeline.consume(slot);
    if (pipeline.complete) completions.run(pipeline.complete, slot);
  }
}

}  // namespace opscope
