#include "model/nesting.h"

#include <algorithm>
#include <utility>

#include "base/parallel.h"

namespace opscope {
namespace {

// Hands out drawing rows so that no two spans of a row overlap.
class Rows {
 public:
  uint16_t place(Interval span, size_t lowest) {
    size_t row = std::min<size_t>(lowest, UINT16_MAX);
    while (row < ends_.size() && row < UINT16_MAX && ends_[row] > span.start) ++row;
    if (row >= ends_.size()) ends_.resize(row + 1, kUnknown);
    ends_[row] = span.end;
    return row;
  }
  uint32_t count() const { return ends_.size(); }

 private:
  std::vector<Nanos> ends_;
};

// Clocks round, so a child may end a little after its parent. A span that lies mostly outside merely crosses it.
bool holds(Interval parent, Interval child) {
  if (child.end <= parent.end) return child.start < parent.end || parent.length() > 0;
  return parent.end - child.start >= child.end - parent.end;
}

// Returns the number of rows.
uint32_t nest_range(SpanRange range, bool nests, Spans& spans) {
  struct Open {
    SpanId id;
    Nanos covered_until;
  };
  std::vector<Open> open;
  Rows rows;
  for (const SpanId id : range) {
    const Interval span = spans.interval(id);
    spans.self_time[id] = span.length();
    spans.parent[id] = kNoSpan;
    while (!open.empty() && !holds(spans.interval(open.back().id), span)) open.pop_back();
    if (open.empty()) {
      spans.depth[id] = rows.place(span, 0);
    } else {
      Open& parent = open.back();
      const Nanos end = std::min(span.end, spans.end(parent.id));
      spans.self_time[parent.id] -= std::max<Nanos>(0, end - std::max(span.start, parent.covered_until));
      parent.covered_until = std::max(parent.covered_until, end);
      spans.parent[id] = parent.id;
      spans.depth[id] = rows.place(span, spans.depth[parent.id] + 1);
    }
    if (nests) open.push_back({id, span.start});
  }
  return rows.count();
}

void nest_track(Track& track, Spans& spans) {
  const bool nests = track.kind != TrackKind::kStream && track.kind != TrackKind::kAsync;
  const std::vector<SpanRange> parts = independent_parts(track.spans, spans);
  std::vector<uint32_t> rows(parts.size());
  parallel_for(rows.size(), [&](size_t part) { rows[part] = nest_range(parts[part], nests, spans); });
  track.rows = std::ranges::max(rows);
}

}  // namespace

std::vector<SpanRange> independent_parts(SpanRange track, const Spans& spans) {
  const RowRanges ranges = track.in_parallel();
  std::vector<SpanRange> parts = {track};
  if (ranges.size() > 1) {
    const std::vector<Nanos> ends = ranges.map([&](SpanId first, SpanId last) {
      Nanos end = kUnknown;
      for (const SpanId id : SpanRange{first, last}) end = std::max(end, spans.end(id));
      return end;
    });
    Nanos ended = kUnknown;
    for (size_t range = 1; range < ranges.size(); ++range) {
      ended = std::max(ended, ends[range - 1]);
      SpanId id = ranges.begin_of(range);
      const SpanId last = ranges.begin_of(range + 1);
      if (spans.start[last - 1] < ended) continue;
      for (; id < last && (spans.start[id] < ended || spans.duration[id] == 0); ++id)
        ended = std::max(ended, spans.end(id));
      if (id < last) parts.push_back({id, std::exchange(parts.back().last, id)});
    }
  }
  return parts;
}

void nest_spans(Timeline& timeline) {
  Spans& spans = timeline.spans;
  spans.self_time.resize(spans.size());
  spans.parent.resize(spans.size());
  spans.depth.resize(spans.size());
  parallel_for(timeline.tracks.size(), [&](size_t track) { nest_track(timeline.tracks[track], spans); });
}

}  // namespace opscope
