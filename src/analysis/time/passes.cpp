#include "analysis/time/passes.h"

#include <algorithm>

#include "analysis/time/stages.h"

namespace opscope {
namespace {

// The outermost modules, and the outermost operators around those that have a backward. By start.
std::vector<Interval> forward_calls(const Timeline& timeline, Interval window) {
  const Spans& spans = timeline.spans;
  std::vector<Interval> calls;
  for (const Track& track : timeline.tracks) {
    if (track.device) continue;
    Nanos covered = kUnknown;
    for (const SpanId id : track.spans) {
      if (spans.kind[id] == SpanKind::kModule && spans.start[id] >= covered) {
        calls.push_back(spans.interval(id));
        covered = spans.end(id);
      }
      SpanId forward = spans.cause[id];
      if (forward == kNoSpan || spans.kind[id] != SpanKind::kOperator || spans.start[id] < window.start ||
          spans.start[forward] > window.end)
        continue;
      for (int level = 0;
           level < 8 && spans.parent[forward] != kNoSpan && spans.kind[spans.parent[forward]] == SpanKind::kOperator;
           ++level)
        forward = spans.parent[forward];
      calls.push_back(spans.interval(forward));
    }
  }
  return IntervalSet(std::move(calls)).intervals();
}

IntervalSet framework_time(const Timeline& timeline) {
  std::vector<Interval> windows;
  if (std::ranges::count(timeline.classes, HostWork::kTraining, &SpanClass::work) == 0) return {};
  for (const SpanId id : timeline.spans.all()) {
    if (timeline.class_of(id).work == HostWork::kTraining && !timeline.track_of(id).device)
      windows.push_back(timeline.spans.interval(id));
  }
  return IntervalSet(std::move(windows));
}

}  // namespace

std::vector<Interval> backward_passes(const Timeline& timeline, Interval window) {
  const IntervalSet backward = HostStages(timeline, window).time_of(Stage::kBackward, IntervalSet({window}));
  return backward.intervals();
}

IntervalSet time_beside_model(const Timeline& timeline, const std::vector<TimedStep>& steps) {
  if (steps.empty()) return {};
  const Interval window = hull(steps.front().host, steps.back().host);
  const HostStages stages(timeline, window);
  const std::vector<Interval> calls = forward_calls(timeline, window);
  const bool has_modules = timeline.has_kind(SpanKind::kModule);
  std::vector<Interval> beside;
  for (const TimedStep& step : steps) {
    const IntervalSet whole({step.host}), backward = stages.time_of(Stage::kBackward, whole),
                                          optimizer = stages.time_of(Stage::kOptimizer, whole);
    auto call = std::ranges::lower_bound(calls, step.host.start, {}, &Interval::start);
    // Modules that run after the last backward pass, as in an evaluation, feed none.
    std::vector<Interval> passes, ends = backward.intervals();
    if (ends.empty()) ends = {{step.host.end, step.host.end}};
    bool is_known = true;
    Nanos since = step.host.start;
    for (const Interval end : ends) {
      const auto first = call;
      while (call != calls.end() && call->start < end.start) ++call;
      // Without modules, a frozen part of the model would pass for other work.
      if (call != first)
        passes.push_back(has_modules ? Interval{first->start, (call - 1)->end} : Interval{since, end.start});
      since = end.end;
      is_known &= call != first || !passes.empty();
    }
    if (!is_known) continue;
    const IntervalSet rest = whole.without(IntervalSet(std::move(passes)))
                                 .without(backward)
                                 .without(optimizer)
                                 .without(stages.time_of(Stage::kDataLoader, whole));
    beside.insert(beside.end(), rest.intervals().begin(), rest.intervals().end());
  }
  return IntervalSet(std::move(beside)).without(framework_time(timeline));
}

}  // namespace opscope
