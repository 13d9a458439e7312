#pragma once

#include <map>
#include <optional>

#include "model/operator_calls.h"
#include "views/common/view.h"

namespace opscope {

View npu_view();

struct CostSum {
  StringId type{};
  int64_t calls = 0;
  int64_t work = 0;
  int64_t matrix_work = 0;
  std::optional<int64_t> dominant;
  std::optional<MemoryTraffic> traffic;
  StringId unit{};  // Of its last call.
  bool falls_back = false;
};

// What tells of operators, kernels or units: single calls, or else the profiler's own sums. A log without start times
// knows only operators, so the sums of a summary beside it tell of the other two.
const std::vector<OperatorCall>& costs_listed_by(const OperatorCalls& costs, StringId OperatorCall::*key);
bool has_dominant_path(const OperatorCalls& costs, StringId OperatorCall::*key);

// The costs in scope, by operator, kernel or unit. Empty for a profile without costs by unit.
std::map<StringId, CostSum> costs_by(const Scope& scope, StringId OperatorCall::*key);

}  // namespace opscope
