#pragma once

#include <vector>

#include "analysis/scope/scope.h"

namespace opscope {

// The fraction of its time that a kernel would take on another device.
struct MovedKernel {
  SpanId span = kNoSpan;
  double likely = 1;
  double least = 1;
  double most = 1;
};

struct MovedKernels {
  std::vector<MovedKernel> kernels;
  Nanos time = 0;
  Nanos modelled = 0;  // Of those whose FLOPs and bytes are known. The others go by their family.
};

// A kernel keeps its share of its roofline, beyond a fixed cost of starting. The other end of its range is that only
// the time that the roofline explains moves; and either end may be off by a third, as libraries differ.
MovedKernels move_kernels(const Scope& scope, const DevicePeaks& from, const DevicePeaks& to);

}  // namespace opscope
