#include "readers/ascend/launch_flows.h"

#include <algorithm>
#include <tuple>

#include "base/adaptive_sort.h"

namespace opscope::ascend {
namespace {

inline bool arrives_earlier(const Arrivals::Arrival& a, const Arrivals::Arrival& b) {
  return a.time != b.time ? a.time < b.time : std::tie(a.process, a.thread) < std::tie(b.process, b.thread);
}

}  // namespace

uint32_t RepeatCounter::times_seen_before(uint64_t id) {
  if (!rising_.empty() && id <= rising_.back())
    return others_[id]++ + (std::ranges::binary_search(rising_, id) ? 1 : 0);
  rising_.push_back(id);
  return 0;
}

void Arrivals::sort() {
  adaptive_sort(arrivals_.begin(), arrivals_.end(),
                [](const Arrival& a, const Arrival& b) { return arrives_earlier(a, b); });
}

std::optional<int64_t> Arrivals::launch_of(StringId process, StringId thread, Nanos time) const {
  const Arrival point{time, process, thread};
  std::optional<int64_t> launch;
  auto one =
      std::ranges::partition_point(arrivals_, [&](const Arrival& other) { return arrives_earlier(other, point); });
  for (; one != arrivals_.end() && !arrives_earlier(point, *one); ++one) {
    if (!launch || one->is_from_framework) launch = one->launch;
  }
  return launch;
}

}  // namespace opscope::ascend
