#pragma once

#include <string>
#include <vector>

#include "analysis/scope/scope.h"

namespace opscope {

// What a run already does, and what it runs on, so that advice never tells it to do that, or names another's switch.
struct RunTraits {
  bool is_pytorch = false;
  bool is_on_gpu = false;  // NVIDIA's or AMD's.
  bool replays_graphs = false;
  bool is_compiled = false;
  bool accumulates_gradients = false;  // A step has several backward passes.

  // A sentence with a space before it: how this run could fuse kernels. Empty where that is not known.
  std::string how_to_fuse() const;
};

RunTraits traits_of(const Scope& scope, const std::vector<SpanId>& device_work);

}  // namespace opscope
