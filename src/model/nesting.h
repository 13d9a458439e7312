#pragma once

#include "model/timeline.h"

namespace opscope {

// Of two spans with the same start and duration, the one with the lower level is the parent.
constexpr int nesting_level(SpanKind kind) {
  return kind == SpanKind::kStep ? 0 : kind == SpanKind::kRuntime ? 2 : kind == SpanKind::kInstant ? 3 : 1;
}

// Fills parent, depth and self time of spans that are already in order.
void nest_spans(Timeline& timeline);

}  // namespace opscope
