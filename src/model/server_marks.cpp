#include "model/server_marks.h"

#include <algorithm>

namespace opscope {

std::vector<ServerMark> server_marks(const Profile& profile) {
  const Timeline& timeline = profile.timeline;
  if (std::ranges::count(timeline.classes, HostWork::kServerStep, &SpanClass::work) == 0) return {};
  std::vector<SpanId> ids;
  for (const SpanRange thread : timeline.spans_on(TrackKind::kThread)) {
    for (const SpanId id : thread) {
      if (timeline.class_of(id).work == HostWork::kServerStep && timeline.spans.kind[id] != SpanKind::kInstant)
        ids.push_back(id);
    }
  }
  std::ranges::stable_sort(ids, {}, [&](SpanId id) { return timeline.spans.start[id]; });
  std::vector<ServerMark> marks;
  for (const SpanId id : ids) {
    const ServerMark one{timeline.spans.interval(id), batch_named(profile.name_of(id))};
    if (marks.empty() || one.window.start >= marks.back().window.end) marks.push_back(one);
    ServerMark& mark = marks.back();
    mark.window = hull(mark.window, one.window);
    if (!mark.batch) mark.batch = one.batch;
    if (one.batch) mark.batch->complete_with(*one.batch);
  }
  return marks;
}

const ServerBatch* batch_during(const std::vector<ServerMark>& marks, Interval window) {
  const std::span<const ServerMark> found = overlapping(marks, window);
  return found.empty() || !found.front().batch ? nullptr : &*found.front().batch;
}

}  // namespace opscope
