#pragma once

#include <vector>

#include "views/advice/rule_context.h"

namespace opscope {

// One run of a Python loop that does the same to each of several parts of its data.
struct OperatorLoop {
  PlaceId place = kNoPlace;
  Interval window;
  int64_t iterations = 0;
};

// Finds them in the sequence of what each call of a function issues itself: operators, modules and other functions.
// A loop over a model's layers, where each needs the one before, does not count.
std::vector<OperatorLoop> find_loops(const RuleContext& run, int64_t fewest_iterations);

}  // namespace opscope
