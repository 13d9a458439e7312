#include "readers/pytorch/overlong.h"

#include "base/adaptive_sort.h"

namespace opscope::pytorch {

int64_t cut_overlong_work(Timeline& timeline) {
  Spans& spans = timeline.spans;
  int64_t cut = 0;
  for (const SpanRange stream : timeline.spans_on(TrackKind::kStream)) {
    std::vector<SpanId> work;
    for (const SpanId id : stream) {
      if (spans.duration[id] > 0) work.push_back(id);
    }
    // Shortest first among equal starts, so that nothing is cut to no length by work that began with it.
    adaptive_sort(work.begin(), work.end(), [&](SpanId a, SpanId b) {
      return spans.start[a] != spans.start[b] ? spans.start[a] < spans.start[b] : spans.duration[a] < spans.duration[b];
    });
    for (size_t at = 0; at + 2 < work.size(); ++at) {
      const Nanos end = spans.end(work[at]);
      if (spans.end(work[at + 1]) >= end || spans.end(work[at + 2]) >= end) continue;
      spans.duration[work[at]] = spans.start[work[at + 1]] - spans.start[work[at]];
      ++cut;
    }
  }
  return cut;
}

}  // namespace opscope::pytorch
