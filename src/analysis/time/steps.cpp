#include "analysis/time/steps.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "analysis/time/first_step.h"
#include "analysis/time/repetition.h"
#include "analysis/time/steady.h"
#include "base/pattern.h"
#include "base/text.h"
#include "model/server_marks.h"

namespace opscope {
namespace {

// A span that starts inside another is part of that step.
std::vector<Interval> marked_windows(const Profile& profile, const std::function<bool(SpanId)>& is_mark) {
  const Spans& spans = profile.timeline.spans;
  std::vector<std::optional<bool>> matches(profile.strings.size());
  std::vector<Interval> marks;
  for (const Track& track : profile.timeline.tracks) {
    if (track.device || track.kind == TrackKind::kProfiler) continue;
    for (const SpanId id : track.spans) {
      std::optional<bool>& match = matches[index_of(spans.name[id])];
      if (!match) match = is_mark(id);
      if (*match && spans.kind[id] != SpanKind::kInstant) marks.push_back(spans.interval(id));
    }
  }
  std::ranges::stable_sort(marks, {}, &Interval::start);
  std::vector<Interval> windows;
  for (const Interval mark : marks) {
    if (!windows.empty() && mark.start < windows.back().end) {
      windows.back() = hull(windows.back(), mark);
    } else {
      windows.push_back(mark);
    }
  }
  return windows;
}

ProfileSteps numbered(StepSource source, const std::vector<Interval>& windows) {
  ProfileSteps found{windows.empty() ? StepSource::kNone : source};
  for (const Interval window : windows) found.steps.push_back({std::ssize(found.steps), window, window});
  return found;
}

ProfileSteps host_steps(const Profile& profile, const std::string& marker, bool searches) {
  if (!marker.empty()) {
    const Pattern pattern(marker, "--step-marker");
    return numbered(StepSource::kMarker,
                    marked_windows(profile, [&](SpanId id) { return pattern.found_in(profile.name_of(id)); }));
  }
  std::vector<Interval> engine_steps;
  for (const ServerMark& mark : searches ? server_marks(profile) : std::vector<ServerMark>())
    engine_steps.push_back(mark.window);
  if (!engine_steps.empty()) return numbered(StepSource::kServer, engine_steps);
  if (!profile.timeline.steps.empty()) {
    ProfileSteps found{StepSource::kFramework};
    for (const Step& step : profile.timeline.steps) found.steps.push_back({step.number, step.window, step.window});
    return found;
  }
  return searches ? numbered(StepSource::kRepetition, repeated_windows(profile)) : ProfileSteps();
}

void set_periods(const Profile& profile, std::vector<TimedStep>& steps) {
  const Spans& spans = profile.timeline.spans;
  std::vector<Nanos> done(steps.size(), kUnknown);
  for_work_of_steps(profile.timeline, steps, steps, [&](SpanId id, size_t step) {
    if (spans.cause[id] != kNoSpan) done[step] = std::max(done[step], spans.end(id));
  });
  std::map<std::optional<int64_t>, Nanos> reported;
  for (const ReportedStep& row : profile.reported_steps) {
    if (profile.lacks_kernels) reported[row.step] = std::max(reported[row.step], row.compute + row.exposed_comm);
  }
  Nanos free = device_free_for(profile, steps);
  for (size_t index = 0; index < steps.size(); ++index) {
    TimedStep& step = steps[index];
    const Nanos begin = std::max(step.host.start, free);
    free = std::max({step.host.end, done[index], begin + std::max<Nanos>(reported[step.number], 0)});
    step.period = {begin, free};
  }
}

// By device work; or by the host's operators, where there is none.
std::vector<StepContent> contents_of(const Profile& profile, const std::vector<TimedStep>& steps) {
  const Timeline& timeline = profile.timeline;
  const Spans& spans = timeline.spans;
  std::vector<StepContent> contents(steps.size());
  if (profile.lacks_kernels) return contents;
  bool has_work = false;
  for_work_of_steps(timeline, steps, steps, [&](SpanId id, size_t step) {
    contents[step].add(anchor_of(spans, steps, id), spans.name[id]);
    has_work = true;
  });
  for (const SpanRange thread : has_work ? std::vector<SpanRange>() : timeline.spans_on(TrackKind::kThread)) {
    for (const SpanId id : thread) {
      if (spans.kind[id] != SpanKind::kOperator) continue;
      if (const std::optional<size_t> step = step_at(steps, spans.start[id]))
        contents[*step].add(spans.start[id], spans.name[id]);
    }
  }
  return contents;
}

// A step with few kernels is cut off only if those of its own phase have far more.
void keep_whole_engine_steps(const Profile& profile, const std::vector<StepContent>& contents,
                             std::vector<TimedStep>& steps) {
  const std::vector<ServerMark> marks = server_marks(profile);
  for (size_t index = 0; index < steps.size(); ++index) {
    if (steps[index].state != StepState::kPartial || !marks[index].batch) continue;
    int64_t fewest = INT64_MAX;
    for (size_t other = 0; other < steps.size(); ++other) {
      if (other != index && marks[other].batch && marks[other].batch->phase == marks[index].batch->phase &&
          contents[other].count > 0)
        fewest = std::min(fewest, contents[other].count);
    }
    if (fewest == INT64_MAX || 2 * contents[index].count >= fewest) steps[index].state = StepState::kSteady;
  }
}

}  // namespace

std::string_view state_name(StepState state) {
  static constexpr std::array<std::string_view, 5> kNames = {"steady", "warm-up", "partial", "empty", "stall"};
  return kNames[static_cast<size_t>(state)];
}

ProfileSteps find_steps(const Profile& profile, const std::string& marker, bool searches) {
  ProfileSteps found = host_steps(profile, marker, searches);
  if (found.steps.empty()) found.steps = {{std::nullopt, profile.timeline.extent, profile.timeline.extent}};
  set_periods(profile, found.steps);
  if (found.steps.size() == 1) return found;
  const std::vector<StepContent> contents = contents_of(profile, found.steps);
  mark_incomplete_steps(contents, found.steps);
  // A server's steps differ with their batches, so a long one is no stall.
  found.source == StepSource::kServer ? keep_whole_engine_steps(profile, contents, found.steps)
                                      : mark_outlying_steps(found.steps);
  return found;
}

std::optional<size_t> step_at(const std::vector<TimedStep>& steps, Nanos time) {
  const auto after = std::ranges::upper_bound(steps, time, {}, [](const TimedStep& step) { return step.host.start; });
  if (after == steps.begin()) return std::nullopt;
  // The one step that stands for a whole run also holds what starts at its very end.
  const TimedStep& step = *(after - 1);
  const bool inside = step.host.contains(time) || (!step.number && time == step.host.end);
  return inside ? std::optional<size_t>(after - 1 - steps.begin()) : std::nullopt;
}

Nanos anchor_without_launch(const std::vector<TimedStep>& steps, Nanos start) {
  if (steps.empty() || !steps.front().number) return start;
  const auto after =
      std::ranges::upper_bound(steps, start, {}, [](const TimedStep& step) { return step.period.start; });
  if (after == steps.begin()) return std::min(start, steps.front().host.start - 1);
  const TimedStep& step = *(after - 1);
  // Steps that a source gives by their kernels may overlap, and there the later one has begun.
  const bool is_within = step.period.contains(start) && step.period.end > step.host.end;
  return is_within ? std::max(step.host.start, std::min(start, step.host.end - 1)) : start;
}

IntervalSet periods_of(const std::vector<TimedStep>& steps) {
  std::vector<Interval> periods(steps.size());
  std::ranges::transform(steps, periods.begin(), &TimedStep::period);
  return IntervalSet(std::move(periods));
}

Nanos mean_period(const std::vector<TimedStep>& steps) {
  Nanos total = 0;
  for (const TimedStep& step : steps) total += step.period.length();
  return steps.empty() ? 0 : rounded_mean(total, std::ssize(steps));
}

}  // namespace opscope
