#include "model/ties.h"

#include <algorithm>

#include "base/adaptive_sort.h"
#include "base/parallel.h"

namespace opscope {
namespace {

using KeyedSpans = std::vector<Ties::KeyedSpan>;

SpanId bind_point(const Timeline& timeline, TrackId track, const TrackPoint& point) {
  if (!point.binds_to_next) return timeline.span_at(track, point.time);
  const SpanRange range = timeline.tracks[track].spans;
  const auto starts = timeline.spans.start.begin();
  const auto next =
      static_cast<SpanId>(std::lower_bound(starts + range.first, starts + range.last, point.time) - starts);
  return next < range.last ? next : kNoSpan;
}

void link_pair(TieKind kind, SpanId cause, SpanId effect, Timeline& timeline) {
  if (kind == TieKind::kFlow) return timeline.flows.push_back({cause, effect});
  // A point is the vaguer of the two: it overrules a tie by span only where that one picked another thread.
  SpanId& known = timeline.spans.cause[effect];
  if (known == kNoSpan || timeline.spans.track[known] != timeline.spans.track[cause]) known = cause;
}

void pair_ends(TieKind kind, std::array<KeyedSpans, 2> ends, Timeline& timeline) {
  const std::vector<Nanos>& start = timeline.spans.start;
  const auto earlier = [&](Ties::KeyedSpan a, Ties::KeyedSpan b) {
    return a.key != b.key ? a.key < b.key : start[a.span] < start[b.span];
  };
  parallel_for(2, [&](size_t end) { adaptive_sort(ends[end].begin(), ends[end].end(), earlier); });
  const KeyedSpans& causes = ends[0];
  size_t after = 0;
  for (const Ties::KeyedSpan effect : ends[1]) {
    while (after < causes.size() && !earlier(effect, causes[after])) ++after;
    // A flow's middle step is both an effect and a cause, and must not be its own.
    const size_t before = after > 0 && causes[after - 1].span == effect.span ? after - 1 : after;
    if (before > 0 && causes[before - 1].key == effect.key) {
      link_pair(kind, causes[before - 1].span, effect.span, timeline);
    } else if (before == after && after < causes.size() && causes[after].key == effect.key) {
      link_pair(kind, causes[after].span, effect.span, timeline);
    }
  }
}

}  // namespace

void Ties::resolve(const std::vector<SpanId>& final_spans, const std::vector<TrackId>& final_tracks,
                   Timeline& timeline) && {
  timeline.spans.cause.assign(timeline.spans.size(), kNoSpan);
  for (size_t kind = 0; kind < kKinds; ++kind) {
    std::array<KeyedSpans, 2> bound;
    parallel_for(2, [&](size_t end) {
      for (KeyedSpan& keyed : by_span_[kind][end]) keyed.span = final_spans[keyed.span];
      std::erase_if(by_span_[kind][end], [](KeyedSpan keyed) { return keyed.span == kNoSpan; });
      bound[end].reserve(by_point_[kind][end].size());
      for (const auto& keyed : by_point_[kind][end]) {
        const SpanId span = bind_point(timeline, final_tracks[keyed.second.track], keyed.second);
        if (span != kNoSpan) bound[end].push_back({keyed.first, span});
      }
      by_point_[kind][end] = std::vector<std::pair<uint64_t, TrackPoint>>();
    });
    pair_ends(static_cast<TieKind>(kind), std::move(by_span_[kind]), timeline);
    pair_ends(static_cast<TieKind>(kind), std::move(bound), timeline);
  }
}

}  // namespace opscope
