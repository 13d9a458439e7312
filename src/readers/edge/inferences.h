#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/operator_calls.h"
#include "model/timeline_builder.h"

namespace opscope::edge {

inline constexpr std::string_view kCpuUnit = "CPU";

// What both runtimes record: inferences, and where each of their operators ran.
struct Inferences {
  std::vector<Interval> windows;
  // A call without a time gets its span's time, less that of the operators inside it.
  OperatorCalls costs{.order = CallOrder::kInTurn};
};

Profile new_profile(const std::string& file, std::string_view format, std::string_view framework);

// Adds loading, or the runtime's other work, on a track of its own, so that it counts as no operator.
void add_aside(std::string_view name, Interval time, Profile& profile, TimelineBuilder& builder);

// Makes each inference a step, and finishes the timeline and the costs.
void finish_profile(Inferences inferences, Profile& profile, TimelineBuilder& builder);

}  // namespace opscope::edge
