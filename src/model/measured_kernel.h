#pragma once

#include <optional>
#include <vector>

#include "model/timeline.h"

namespace opscope {

// What the profiler itself says should be done about a kernel.
struct KernelAdvice {
  StringId rule{};
  StringId text{};
  std::optional<double> speedup;  // The share of the kernel's time that it expects to save, from 0 to 100.
};

// One launch that ran alone under hardware counters. It has a length, but no place in time.
struct MeasuredKernel {
  StringId name{};
  std::optional<Nanos> duration;
  KernelDetails launch;
  std::optional<double> compute_throughput;  // Of the peak, from 0 to 100.
  std::optional<double> memory_throughput;   // The same, of the busiest level of memory.
  std::optional<double> dram_bytes;
  std::optional<double> flops;
  StringId data_type{};                               // That most of the FLOPs are in.
  std::vector<std::pair<StringId, double>> counters;  // By the profiler's names, in base units.
  std::vector<KernelAdvice> advice;
};

}  // namespace opscope
