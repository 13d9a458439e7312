#include "model/runtime_calls.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/units.h"

namespace opscope {
namespace {

struct LaunchCheck {
  std::vector<SpanId> lost;
  int64_t launches = 0;
  Nanos recorded_until = kUnknown;  // Work launched before this had run by the end of the recording.
};

// The runtime's call may wrap the driver's, and the work be tied to either.
bool wraps_a_launch(const Spans& spans, SpanId id, SpanRange thread, const std::vector<bool>& launching) {
  for (SpanId inner = id + 1; inner < thread.last && spans.start[inner] < spans.end(id); ++inner) {
    if (launching[inner]) return true;
  }
  return false;
}

LaunchCheck check_launches(const Profile& profile) {
  const Spans& spans = profile.timeline.spans;
  const std::vector<bool> launching = launching_spans(profile.timeline);
  LaunchCheck check;
  bool any_has_work = false;
  const auto add_if_ordering = [&](SpanId id, std::vector<SpanId>& calls) {
    if (profile.class_of(id).role != CallRole::kOther) calls.push_back(id);
  };
  for (const SpanRange thread : profile.timeline.spans_on(TrackKind::kThread)) {
    bool is_capturing = false;
    Nanos launch_end = kUnknown;
    for (const SpanId id : thread.in_parallel().collect<SpanId>(add_if_ordering)) {
      const CallRole role = profile.class_of(id).role;
      if (role == CallRole::kBeginCapture || role == CallRole::kEndCapture) {
        is_capturing = role == CallRole::kBeginCapture;
      } else if (waits_for_device(role)) {
        check.recorded_until = std::max(check.recorded_until, spans.start[id]);
      } else if (spans.start[id] >= launch_end) {
        launch_end = spans.end(id);
        const bool has_work = launching[id] || wraps_a_launch(spans, id, thread, launching);
        any_has_work |= has_work;
        check.launches += has_work || !is_capturing ? 1 : 0;
        if (has_work) check.recorded_until = std::max(check.recorded_until, spans.start[id]);
        if (!has_work && !is_capturing) check.lost.push_back(id);
      }
    }
  }
  return any_has_work ? check : LaunchCheck();
}

LaunchCheck sorted_check(const Profile& profile) {
  LaunchCheck check = check_launches(profile);
  if (check.lost.empty()) return check;
  const Spans& spans = profile.timeline.spans;
  const IntervalSet captures = capture_time(profile);
  check.launches -= std::erase_if(check.lost, [&](SpanId id) { return captures.contains(spans.start[id]); });
  std::ranges::stable_sort(check.lost, {}, [&](SpanId id) { return spans.start[id]; });
  return check;
}

}  // namespace

// The backward thread launches into a capture that the main thread began.
IntervalSet capture_time(const Profile& profile) {
  const Spans& spans = profile.timeline.spans;
  std::vector<Interval> captures;
  for (const SpanRange thread : profile.timeline.spans_on(TrackKind::kThread)) {
    Nanos begin = profile.timeline.extent.start;
    for (const SpanId id : thread) {
      if (profile.class_of(id).role == CallRole::kBeginCapture) begin = spans.start[id];
      if (profile.class_of(id).role == CallRole::kEndCapture) captures.push_back({begin, spans.end(id)});
    }
  }
  return IntervalSet(std::move(captures));
}

std::vector<bool> launching_spans(const Timeline& timeline) {
  std::vector<bool> launching(timeline.spans.size());
  for (const SpanRange stream : timeline.spans_on(TrackKind::kStream)) {
    for (const SpanId id : stream) {
      if (timeline.spans.cause[id] != kNoSpan) launching[timeline.spans.cause[id]] = true;
    }
  }
  return launching;
}

std::vector<SpanId> lost_launches(const Profile& profile) { return sorted_check(profile).lost; }

void report_lost_launches(Profile& profile) {
  const LaunchCheck check = sorted_check(profile);
  const int64_t lost = std::ranges::count_if(
      check.lost, [&](SpanId id) { return profile.timeline.spans.start[id] < check.recorded_until; });
  if (lost == 0) return;
  const std::string message = fmt::format(
      "{} of {} launches have no device work: the profiler dropped those records, so what the device did then is "
      "unknown. Record fewer steps, or give the profiler a larger buffer.",
      grouped_digits(lost), grouped_digits(check.launches));
  profile.warnings.report({"trace.lost_kernels", message}, {}, lost);
}

}  // namespace opscope
