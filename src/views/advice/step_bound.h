#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/units.h"
#include "report/report.h"
#include "views/advice/rule_context.h"

namespace opscope {

// What a step's time goes to, added over profiles. It suits base/pack.h.
struct StepBound {
  // By what would have to be faster, such as "the device's kernels", and then by part, such as "matmul".
  std::map<std::string, std::map<std::string, Nanos>> parts;
  Nanos least = 0;  // What the modelled work would take at the device's peaks.
  int64_t profiles = 0;

  void merge(const StepBound& other);
  Nanos total() const;
  bool is_near_roofline() const;
  // Both are empty for a run without times.
  std::vector<Fact> facts(TimeText time_text) const;
  Table table() const;
};

StepBound step_bound(const RuleContext& run);

}  // namespace opscope
