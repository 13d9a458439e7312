#include "server/timeline/launched_work.h"

namespace opscope {

std::vector<Interval> time_of_selected_work(const Scope& scope, TrackId track) {
  constexpr size_t kMostIntervals = 2000;
  std::vector<Interval> intervals;
  bool follows = false;
  for (const SpanId id : scope.timeline().tracks[track].spans) {
    const bool is_selected = scope.contains(id);
    if (is_selected && (follows || intervals.size() == kMostIntervals)) {
      intervals.back() = hull(intervals.back(), scope.spans().interval(id));
    } else if (is_selected) {
      intervals.push_back(scope.spans().interval(id));
    }
    follows = is_selected;
  }
  return intervals;
}

std::optional<Interval> time_of_launches(const Scope& scope, TrackId track, Interval window) {
  const Spans& spans = scope.spans();
  std::optional<Interval> launches;
  for (const SpanId id : scope.timeline().tracks[track].spans) {
    if (spans.start[id] >= window.end) break;
    if (spans.end(id) <= window.start && spans.start[id] < window.start) continue;
    const Interval launch{scope.anchor(id), scope.anchor(id) + 1};
    launches = hull(launches.value_or(launch), launch);
  }
  return launches;
}

}  // namespace opscope
