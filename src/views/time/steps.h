#pragma once

#include "views/common/view.h"
#include "views/time/step_totals.h"

namespace opscope {

// Each step from its beginning to its completion; its span on the host; and what each device did in it.
Table steps_table(const StepTotals& totals);
Table host_steps_table(const StepTotals& totals);
Table ledger_table(const StepTotals& totals);
Chart steps_chart(const StepTotals& totals);

// The steps that count as tables for a kShare chart: by what the devices did, and by the host's stage.
Table device_shares_table(const StepTotals& totals);
Chart device_shares_chart(const StepTotals& totals);
Table stage_shares_table(const StepTotals& totals);
Chart stage_shares_chart();

// "5 (#1 to #5): mean 116 ms ± 2.1 ms, ...", and the steps that the mean leaves out.
std::vector<Fact> steps_facts(const StepTotals& totals, TimeText time_text);

// `dataloader_ns` to `other_ns`.
void append_stage_columns(Table& table, unsigned traits);

View steps_view();

}  // namespace opscope
