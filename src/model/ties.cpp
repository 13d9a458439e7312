#include "model/ties.h"

#include <algorithm>
#include <span>

#include "base/adaptive_sort.h"
#include "base/parallel.h"

namespace opscope {
namespace {

using KeyedSpans = UnfilledVector<Ties::KeyedSpan>;

struct Earlier {
  const Spans& spans;

  bool operator()(Ties::KeyedSpan a, Ties::KeyedSpan b) const {
    return a.key != b.key ? a.key < b.key : spans.start[a.span] < spans.start[b.span];
  }
};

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

void pair_ends(TieKind kind, const KeyedSpans& causes, const KeyedSpans& effects, Timeline& timeline) {
  const Earlier earlier{timeline.spans};
  const auto pairs_of = [&](size_t first, size_t last) {
    std::vector<std::pair<SpanId, SpanId>> pairs;
    size_t after = std::upper_bound(causes.begin(), causes.end(), effects[first], earlier) - causes.begin();
    for (const Ties::KeyedSpan effect : std::span(effects).subspan(first, last - first)) {
      while (after < causes.size() && !earlier(effect, causes[after])) ++after;
      // A flow's middle step is both an effect and a cause, and must not be its own.
      const size_t before = after > 0 && causes[after - 1].span == effect.span ? after - 1 : after;
      if (before > 0 && causes[before - 1].key == effect.key) {
        pairs.emplace_back(causes[before - 1].span, effect.span);
      } else if (before == after && after < causes.size() && causes[after].key == effect.key) {
        pairs.emplace_back(causes[after].span, effect.span);
      }
    }
    return pairs;
  };
  for (const auto& pairs : RowRanges(0, effects.size()).map(pairs_of)) {
    for (const auto& [cause, effect] : pairs) link_pair(kind, cause, effect, timeline);
  }
}

}  // namespace

void Ties::expect(size_t count) {
  for (const TieEnd end : {TieEnd::kCause, TieEnd::kEffect}) {
    by_span_[TieList{TieKind::kLaunch, end}.index()].reserve(2 * count);
    by_span_[TieList{TieKind::kBackward, end}.index()].reserve(count);
    by_point_[TieList{TieKind::kBackward, end}.index()].reserve(count);
  }
}

void Ties::resolve(const UnfilledVector<SpanId>& final_spans, const UnfilledVector<TrackId>& final_tracks,
                   Timeline& timeline) && {
  std::array<KeyedSpans, TieList::kCount> bound;
  parallel_for(2 * TieList::kCount, [&](size_t job) {
    const size_t list = job / 2;
    KeyedSpans& ends = job % 2 == 0 ? by_span_[list] : bound[list];
    if (job % 2 == 0) {
      RowRanges(0, ends.size()).for_each([&](size_t first, size_t last) {
        for (KeyedSpan& end : std::span(ends).subspan(first, last - first))
          end.span = end.span == kNoSpan ? kNoSpan : final_spans[end.span];
      });
    } else {
      const UnfilledVector<KeyedPoint> points = std::move(by_point_[list]);
      ends.resize(points.size());
      parallel_for_many(points.size(), [&](size_t place) {
        const KeyedPoint& end = points[place];
        ends[place] = {end.key, bind_point(timeline, final_tracks[end.point.track], end.point)};
      });
    }
    std::erase_if(ends, [](KeyedSpan end) { return end.span == kNoSpan; });
    adaptive_sort(ends.begin(), ends.end(), Earlier{timeline.spans});
  });
  timeline.spans.cause = parallel_column(timeline.spans.size(), [](size_t /*id*/) { return kNoSpan; });
  for (const TieKind kind : {TieKind::kLaunch, TieKind::kBackward, TieKind::kFlow}) {
    const size_t causes = TieList{kind, TieEnd::kCause}.index(), effects = TieList{kind, TieEnd::kEffect}.index();
    pair_ends(kind, by_span_[causes], by_span_[effects], timeline);
    pair_ends(kind, bound[causes], bound[effects], timeline);
  }
  by_span_ = {};
}

}  // namespace opscope
