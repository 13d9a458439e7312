#pragma once

#include <cmath>
#include <map>
#include <optional>

#include "base/nanos.h"

namespace opscope::ttnn {

// Each device counts cycles from its own reset. This puts them on the host's clock.
struct DeviceClocks {
  std::optional<double> megahertz;  // Without it, cycles stay cycles.
  std::map<int64_t, Nanos> offsets;

  Nanos unshifted(int64_t cycles) const { return megahertz ? std::llround(cycles * 1000.0L / *megahertz) : cycles; }
  Nanos time(int64_t device, int64_t cycles) const {
    const auto offset = offsets.find(device);
    return unshifted(cycles) + (offset == offsets.end() ? 0 : offset->second);
  }
};

}  // namespace opscope::ttnn
