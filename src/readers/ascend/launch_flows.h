#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "base/nanos.h"
#include "base/string_pool.h"

// Launch flows come by the million and nearly in order, so sorted lists serve them faster than hash tables.

namespace opscope::ascend {

class RepeatCounter {
 public:
  uint32_t times_seen_before(uint64_t id);

 private:
  std::vector<uint64_t> rising_;
  absl::flat_hash_map<uint64_t, uint32_t> others_;
};

// Where flows end on the device.
class Arrivals {
 public:
  struct Arrival {
    Nanos time = 0;
    StringId process{};
    StringId thread{};
    int64_t launch = 0;
    bool is_from_framework = false;
  };

  void add(const Arrival& arrival) { arrivals_.push_back(arrival); }
  void sort();
  // After sort(). The framework's last flow to that point, or else the first of any.
  std::optional<int64_t> launch_of(StringId process, StringId thread, Nanos time) const;

 private:
  std::vector<Arrival> arrivals_;
};

}  // namespace opscope::ascend
