#pragma once

#include "analysis/common/stages.h"
#include "analysis/common/view.h"

namespace opscope {

struct StepRow {
  int64_t rank = 0;
  int64_t capture = 0;
  std::optional<int64_t> number;
  Nanos start = 0;  // From the start of the profile.
  Nanos time = 0;
  ByStage<Nanos> stages{};
  int64_t device_events = 0;  // Launched in the step, whenever they ran.
  Nanos device_time = 0;
  bool lacks_kernels = false;
};

// The steps of any number of profiles, and what makes their times misleading.
struct StepTotals {
  std::vector<StepRow> rows;
  std::vector<Warning> warnings;

  void merge(const StepTotals& other);
};

StepTotals step_totals(const Scope& scope);
Table steps_table(const StepTotals& totals);
Chart steps_chart(const StepTotals& totals);
// The stages' totals as a table for a kShare chart.
Table stage_shares_table(const StepTotals& totals);
Chart stage_shares_chart();
// "5 (1 to 5): mean 116 ms ± 2.1 ms, ..."
Fact steps_fact(const StepTotals& totals);

View steps_view();

}  // namespace opscope
