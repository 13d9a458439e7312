#pragma once

#include <vector>

#include "analysis/structure/engine_steps.h"
#include "base/units.h"
#include "report/report.h"

namespace opscope {

// Each keeps prefill, decode and mixed steps apart.
Table phases_table(const std::vector<EngineStep>& steps);
Table phase_families_table(const std::vector<EngineStep>& steps);
std::vector<Fact> phase_facts(const std::vector<EngineStep>& steps, TimeText time_text);

// The steps of one phase at about one size: its requests in decode, and otherwise its tokens.
struct BatchSize {
  ServingPhase phase = ServingPhase::kDecode;
  int64_t size = 0;  // Rounded down to four binary digits, so at most an eighth too small.

  auto operator<=>(const BatchSize&) const = default;
};
BatchSize batch_size_of(const EngineStep& step);

}  // namespace opscope
