#include "views/advice/rules.h"
#include "views/time/counters.h"

namespace opscope {
namespace {

Verdict check_profiler_advice(const RuleContext& run, const Limits& /*limits*/) {
  constexpr size_t kMostFindings = 3;
  const Table advice = profiler_advice_table(run.profile());
  if (advice.rows.empty()) return {};
  return {profiler_findings(advice, kMostFindings), advice};
}

}  // namespace

std::vector<Rule> counter_rules() {
  return {{.id = "kernel.profiler-advice",
           .trigger = "Nsight Compute has advice on a kernel that it measured",
           .platform = "CUDA",
           .needs = {Facet::kMeasuredKernels},
           .check = check_profiler_advice}};
}

}  // namespace opscope
