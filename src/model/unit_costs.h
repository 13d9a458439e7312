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

// What a piece of work is for.
enum class CostRole : uint8_t {
  kCompute,
  kSpill,         // Moves a tensor out of the chip's own memory, or back, because it does not fit.
  kConversion,    // Changes a tensor's layout, type or scale, or copies it between devices.
  kFallback,      // Runs on the CPU, in a model of which other parts are delegated.
  kTransferWait,  // Waits for data that is on its way.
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
  CostRole role = CostRole::kCompute;
};

// Where a model runs in parts whose operators may share names, each name starts with its part's label.
inline std::string partition_label(size_t index) { return "Partition " + std::to_string(index) + ": "; }
inline std::string_view without_partition_label(std::string_view name) {
  const size_t end = name.starts_with("Partition ") ? name.find(": ") : name.npos;
  return end == name.npos ? name : name.substr(end + 2);
}

// The operator that stands for a whole partition, where a profile knows only its place in the program.
inline std::string delegate_call_name(int64_t instruction) { return "delegate_" + std::to_string(instruction); }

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
  // The units are the places where a runtime ran each operator, the CPU among them, one at a time.
  bool are_placements = false;
  bool may_be_cycles = false;  // The source does not state its unit, so a clock that the user gives applies.
};

}  // namespace opscope
