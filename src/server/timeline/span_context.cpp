#include "server/timeline/span_context.h"

#include <algorithm>

namespace opscope {
namespace {

// The span and its descendants. Python frames launch nothing themselves, so for one it is their thread's spans.
SpanRange spans_inside(const Timeline& timeline, SpanId id) {
  const Spans& spans = timeline.spans;
  const Track& track = timeline.track_of(id);
  if (track.kind == TrackKind::kFrames) {
    const std::optional<TrackId> thread = timeline.twin_of(spans.track[id], TrackKind::kThread);
    if (!thread) return {};
    const SpanRange all = timeline.tracks[*thread].spans;
    const auto begin = spans.start.begin();
    const auto first_from = [&](Nanos time) {
      return static_cast<SpanId>(std::lower_bound(begin + all.first, begin + all.last, time) - begin);
    };
    return {first_from(spans.start[id]), first_from(spans.end(id))};
  }
  SpanId last = id + 1;
  while (last < track.spans.last && spans.parent[last] != kNoSpan && spans.parent[last] >= id) ++last;
  return {id, last};
}

std::string_view why_no_launch(const TimelineIndex& index, SpanId work) {
  const Spans& spans = index.timeline().spans;
  Nanos first_launched = kLatestTime;
  for (const SpanId effect : index.effects()) {
    if (is_device_work(spans.kind[effect])) first_launched = std::min(first_launched, spans.start[effect]);
  }
  if (first_launched == kLatestTime) return "The profile ties no device work to the host. Record the host's calls too.";
  if (spans.start[work] < first_launched) return "It was launched before the recording began.";
  return "Its launch is not in the profile: the profiler dropped it, or did not trace that thread.";
}

}  // namespace

SpanContext context_of(const TimelineIndex& index, SpanId id, size_t most_links) {
  const Timeline& timeline = index.timeline();
  const Spans& spans = timeline.spans;
  SpanContext context;
  for (SpanId outer = spans.parent[id]; outer != kNoSpan; outer = spans.parent[outer]) {
    context.ancestors.push_back(outer);
  }
  std::ranges::reverse(context.ancestors);

  const auto link = [&](SpanLink found) {
    if (context.total_links++ < most_links) context.links.push_back(found);
  };
  const auto tie_to = [&](SpanId effect) {
    return SpanLink{
        is_device_work(spans.kind[effect]) || timeline.track_of(effect).device ? TieKind::kLaunch : TieKind::kBackward,
        spans.cause[effect], effect};
  };
  if (spans.cause[id] != kNoSpan) link(tie_to(id));
  for (const Flow& flow : timeline.flows) {
    if (flow.from == id || flow.to == id) link({TieKind::kFlow, flow.from, flow.to});
  }
  const SpanRange inside = spans_inside(timeline, id);
  const auto cause_of = [&](SpanId effect) { return spans.cause[effect]; };
  for (auto effect = std::ranges::lower_bound(index.effects(), inside.first, {}, cause_of);
       effect != index.effects().end() && cause_of(*effect) < inside.last; ++effect) {
    const bool is_work = is_device_work(spans.kind[*effect]);
    if (is_work) context.device_time = context.device_time.value_or(0) + spans.duration[*effect];
    if (is_work || cause_of(*effect) == id) link(tie_to(*effect));
  }
  const bool launched = is_device_work(spans.kind[id]) && spans.cause[id] != kNoSpan;
  context.module = index.module_of(launched ? spans.cause[id] : id);
  context.source = index.source_of(id);
  if (is_device_work(spans.kind[id]) && !launched) context.no_launch = why_no_launch(index, id);
  for (SpanId outer = launched ? spans.cause[id] : kNoSpan; outer != kNoSpan; outer = spans.parent[outer]) {
    if (context.origin.empty() || spans.kind[outer] == SpanKind::kOperator) context.origin.push_back(outer);
  }
  return context;
}

}  // namespace opscope
