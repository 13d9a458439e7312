#pragma once

#include "model/profile.h"

namespace opscope {

// Who recorded a profile, and the place that the run gave it. It suits base/pack.h.
struct Seat {
  Identity identity;
  int64_t rank = 0;
  int64_t capture = 0;
  bool counts_cycles = false;
  bool has_timeline = true;
};

}  // namespace opscope
