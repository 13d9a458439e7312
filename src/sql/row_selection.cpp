#include "sql/row_selection.h"

#include <algorithm>

namespace opscope::sql {

bool overlaps_scope(const Scope& scope, Interval window) {
  return !scope.windows() || scope.contains_time(window.start) || !scope.windows()->clipped(window).empty();
}

bool is_alive_in_scope(const Scope& scope, const Allocation& block) {
  return overlaps_scope(scope, {block.allocated_at == kUnknown ? -kLatestTime : block.allocated_at,
                                block.freed_at == kUnknown ? kLatestTime : block.freed_at + 1});
}

bool is_call_in_scope(const Scope& scope, const OperatorCall& call) {
  const SpanId span = call.span != kNoSpan ? call.span : call.host_span;
  return span == kNoSpan || scope.contains(span);
}

bool has_selected_step(const Scope& scope, std::optional<int64_t> number) {
  return !scope.windows() || std::ranges::count(scope.steps(), number, &TimedStep::number) > 0;
}

}  // namespace opscope::sql
