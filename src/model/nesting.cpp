#include "model/nesting.h"

#include <algorithm>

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

void nest_track(Track& track, Spans& spans) {
  struct Open {
    SpanId id;
    Nanos covered_until;
  };
  const bool nests = track.kind != TrackKind::kStream && track.kind != TrackKind::kAsync;
  std::vector<Open> open;
  Rows rows;
  for (const SpanId id : track.spans) {
    const Interval span = spans.interval(id);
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
  track.rows = rows.count();
}

}  // namespace

void nest_spans(Timeline& timeline) {
  Spans& spans = timeline.spans;
  parallel_for(2, [&](size_t job) {
    if (job == 0) return void(spans.self_time = spans.duration);
    spans.parent.assign(spans.size(), kNoSpan);
    spans.depth.assign(spans.size(), 0);
  });
  parallel_for(timeline.tracks.size(), [&](size_t track) { nest_track(timeline.tracks[track], spans); });
}

}  // namespace opscope
