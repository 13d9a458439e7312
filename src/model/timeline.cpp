#include "model/timeline.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace opscope {

std::string_view kind_name(SpanKind kind) {
  static constexpr std::array<std::string_view, 12> kNames = {"operator", "annotation", "step",    "runtime",
                                                              "frame",    "module",     "compute", "communication",
                                                              "memory",   "sync",       "instant", "other"};
  return kNames[static_cast<size_t>(kind)];
}

std::string_view kind_name(TrackKind kind) {
  static constexpr std::array<std::string_view, 6> kNames = {"thread",         "frames", "stream",
                                                             "stream_markers", "async",  "profiler"};
  return kNames[static_cast<size_t>(kind)];
}

bool Timeline::has_kind(SpanKind kind) const {
  return spans.size() > 0 && std::memchr(spans.kind.data(), static_cast<int>(kind), spans.size()) != nullptr;
}

std::vector<SpanRange> Timeline::spans_on(TrackKind kind) const {
  std::vector<SpanRange> ranges;
  for (const Track& track : tracks) {
    if (track.kind == kind) ranges.push_back(track.spans);
  }
  return ranges;
}

std::optional<TrackId> Timeline::twin_of(TrackId track, TrackKind kind) const {
  for (TrackId id = 0; id < tracks.size(); ++id) {
    const Track& other = tracks[id];
    if (other.kind == kind && other.process == tracks[track].process && other.thread == tracks[track].thread) return id;
  }
  return std::nullopt;
}

SpanId Timeline::span_at(TrackId track, Nanos time) const {
  const SpanRange range = tracks[track].spans;
  const auto first = spans.start.begin() + range.first;
  const auto after = std::upper_bound(first, spans.start.begin() + range.last, time);
  if (after == first) return kNoSpan;
  auto id = static_cast<SpanId>(after - spans.start.begin() - 1);
  while (id != kNoSpan && (spans.end(id) < time || spans.kind[id] == SpanKind::kInstant)) id = spans.parent[id];
  return id;
}

SpanId Timeline::enclosing(SpanId id, SpanKind kind) const {
  while (id != kNoSpan && spans.kind[id] != kind) id = spans.parent[id];
  return id;
}

}  // namespace opscope
