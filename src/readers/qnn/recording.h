#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/operator_calls.h"
#include "model/timeline_builder.h"

namespace opscope::qnn {

// One HTP operator, or one operator of a log that has no finer record.
struct Work {
  OperatorCall cost;
  int64_t start = 0;
  int64_t core = 0;
  int64_t thread = 0;
  int64_t step = 0;
  uint64_t id = 0;
  bool uses_vector_unit = false;
  bool moves_data = false;
  bool is_whole_graph = false;
  StringId arguments{};
};

// A stretch of a run trace, on the 19.2 MHz clock and in cycles.
struct TimedPhase {
  StringId name{};
  Interval ticks;
  Interval cycles;

  Interval nanos() const {
    return {std::llround(ticks.start * kNanosPerTick), std::llround(ticks.end * kNanosPerTick)};
  }
  static constexpr long double kNanosPerTick = 1000 / 19.2L;
};

// What the files of one capture hold, before it becomes a profile.
struct Recording {
  std::vector<Work> work;
  bool has_starts = true;              // Otherwise the work was laid end to end.
  std::optional<int64_t> first_cycle;  // Of the work, on the clock of the phases.
  std::vector<TimedPhase> timed_phases;
  std::vector<Step> steps;
  OperatorCalls costs{.order = CallOrder::kSideBySide, .in_cycles = true};
};

inline constexpr int64_t kMainThread = 256, kFirstVectorThread = 512;

// "Main (HMX, DMA)", "HVX 512"
std::string thread_label(int64_t core, int64_t thread);

// Ids are hexadecimal, with or without leading zeros.
uint64_t parse_op_id(std::string_view text);

// Fills the profile's timeline and costs.
void build_profile(Recording recording, Profile& profile, TimelineBuilder& builder);

}  // namespace opscope::qnn
