#pragma once

#include "analysis/scope/scope.h"
#include "model/operator_calls.h"

// Which rows of the model a selection keeps, in SQL and in exports alike.

namespace opscope::sql {

bool overlaps_scope(const Scope& scope, Interval window);
bool is_alive_in_scope(const Scope& scope, const Allocation& block);
bool is_call_in_scope(const Scope& scope, const OperatorCall& call);
// For figures that a profiler added up by step.
bool has_selected_step(const Scope& scope, std::optional<int64_t> number);

}  // namespace opscope::sql
