#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/timeline.h"

namespace opscope {

// Bytes moved, off and on the chip.
struct MemoryTraffic {
  int64_t dram_read = 0;
  int64_t dram_write = 0;
  int64_t local_read = 0;
  int64_t local_write = 0;
};

// What one piece of work cost; or several, where only their sum was recorded.
struct UnitCost {
  StringId op{};  // The graph's operator.
  StringId op_type{};
  StringId kernel{};  // What the compiler made of it.
  StringId unit{};    // The thread that ran it.
  SpanId span = kNoSpan;
  int64_t calls = 1;
  int64_t work = 0;
  std::optional<int64_t> dominant;  // The part of the elapsed time that is put down to it.
  std::optional<MemoryTraffic> traffic;
  bool uses_matrix_unit = false;
};

// Where a model runs in parts whose operators may share names, each name starts with its part's label.
inline std::string partition_label(size_t index) { return "Partition " + std::to_string(index) + ": "; }
inline std::string_view without_partition_label(std::string_view name) {
  const size_t end = name.starts_with("Partition ") ? name.find(": ") : name.npos;
  return end == name.npos ? name : name.substr(end + 2);
}

// A time that the runtime measured around the work. They nest, so they never add up.
struct RuntimePhase {
  std::optional<int64_t> step;
  StringId name{};
  std::optional<double> microseconds;
  std::optional<int64_t> cycles;
};

// Costs on an NPU whose units run side by side. They stay as recorded, whatever the clock.
struct UnitCosts {
  bool in_cycles = true;  // Otherwise in nanoseconds.
  std::vector<UnitCost> calls;

  // The profiler's own sums, for a file without single calls.
  std::vector<UnitCost> stated_operators;
  std::vector<UnitCost> stated_kernels;
  std::vector<UnitCost> stated_units;

  std::optional<int64_t> elapsed;  // First start to last end, where starts are recorded.
  std::optional<int64_t> busy;     // The union of all work.
  std::optional<int64_t> peak_local_bytes;
  std::vector<RuntimePhase> phases;
};

}  // namespace opscope
