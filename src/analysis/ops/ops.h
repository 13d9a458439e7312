#pragma once

#include "analysis/common/view.h"
#include "analysis/ops/op_totals.h"

namespace opscope {

Table ops_table(const OpTotals& totals, OpGrouping grouping);
Chart top_ops_chart(const OpTotals& totals);

View ops_view();

}  // namespace opscope
