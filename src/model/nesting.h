#pragma once

#include "model/timeline.h"

namespace opscope {

// Of two spans with the same start and duration, the one with the lower level is the parent.
constexpr int nesting_level(SpanKind kind) {
  return kind == SpanKind::kStep ? 0 : kind == SpanKind::kRuntime ? 2 : kind == SpanKind::kInstant ? 3 : 1;
}

// Cuts the spans of a long track, which are in order, where all earlier ones have ended. Each part can then be walked
// by itself, on any core.
std::vector<SpanRange> independent_parts(SpanRange track, const Spans& spans);

// Fills parent, depth and self time of spans that are already in order.
void nest_spans(Timeline& timeline);

}  // namespace opscope
