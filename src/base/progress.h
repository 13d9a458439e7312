#pragma once

#include <atomic>
#include <cstdint>

namespace opscope {

// How far a load has come, in stored bytes. Readers add to it, and another thread shows it or cancels the load.
struct Progress {
  std::atomic<int64_t> done = 0;
  std::atomic<int64_t> total = 0;
  std::atomic<bool> cancelled = false;
};

}  // namespace opscope
