#pragma once

#include <future>

#include "base/parallel.h"

namespace opscope {

// Starts `work` on a thread of its own, for a caller that is the slowest part and must keep its core. With only one
// thread, it runs when its result is asked for.
template <typename Work>
auto run_ahead(Work work) {
  return std::async(thread_count() > 1 ? std::launch::async : std::launch::deferred, std::move(work));
}

}  // namespace opscope
