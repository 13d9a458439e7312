#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/profile.h"

namespace opscope {

// Where a profile's steps come from.
enum class StepSource : uint8_t { kNone, kMarker, kFramework, kServer, kRepetition };

// Only steady steps count towards a mean.
enum class StepState : uint8_t { kSteady, kWarmUp, kPartial, kEmpty, kStall };

// "warm-up", as tables and sentences have it.
std::string_view state_name(StepState state);

struct TimedStep {
  std::optional<int64_t> number;  // Null for the one step that stands for a run without any.
  Interval host;                  // What starts in it belongs to the step, and so does the work launched in it.
  Interval period;                // From its beginning to its completion. Periods do not overlap.
  StepState state = StepState::kSteady;

  bool operator==(const TimedStep&) const = default;
};

struct ProfileSteps {
  StepSource source = StepSource::kNone;
  std::vector<TimedStep> steps;  // By start. With StepSource::kNone, the whole run as one step.
};

// Steps are the host spans that match `marker`, if it is given; else a server's marks, the framework's, or what
// repeats. The first and the last of those three need `searches`.
ProfileSteps find_steps(const Profile& profile, const std::string& marker, bool searches);

// The index of the last of `steps` whose host span has begun by `time`, if it has not ended.
std::optional<size_t> step_at(const std::vector<TimedStep>& steps, Nanos time);
// The same, but quick if it is `likely`.
inline std::optional<size_t> step_at(const std::vector<TimedStep>& steps, Nanos time, std::optional<size_t> likely) {
  const bool is_right = likely && steps[*likely].host.contains(time) &&
                        (*likely + 1 == steps.size() || time < steps[*likely + 1].host.start);
  return is_right ? likely : step_at(steps, time);
}

// The host's instant that stands for work without a launch: one in the step during whose period it started.
Nanos anchor_without_launch(const std::vector<TimedStep>& steps, Nanos start);

// The host's instant that decides which step and stage a span belongs to.
inline Nanos anchor_of(const Spans& spans, const std::vector<TimedStep>& steps, SpanId id) {
  if (!is_device_work(spans.kind[id])) return spans.start[id];
  return spans.cause[id] != kNoSpan ? spans.start[spans.cause[id]] : anchor_without_launch(steps, spans.start[id]);
}

// Calls `take` with each piece of device work that belongs to one of `steps`, and that step's index. `all` are all the
// profile's steps.
template <typename Take>
void for_work_of_steps(const Timeline& timeline, const std::vector<TimedStep>& all, const std::vector<TimedStep>& steps,
                       Take take) {
  const auto work_in = [&](SpanId first, SpanId last) {
    std::vector<std::pair<SpanId, uint32_t>> work;
    std::optional<size_t> step;
    for (const SpanId id : SpanRange{first, last}) {
      if (!is_device_work(timeline.spans.kind[id])) continue;
      step = step_at(steps, anchor_of(timeline.spans, all, id), step);
      if (step) work.emplace_back(id, *step);
    }
    return work;
  };
  for (const SpanRange stream : timeline.spans_on(TrackKind::kStream)) {
    for (const auto& work : stream.in_parallel().map(work_in)) {
      for (const auto& [id, step] : work) take(id, step);
    }
  }
}

IntervalSet periods_of(const std::vector<TimedStep>& steps);
// The rounded mean of the periods; 0 without any.
Nanos mean_period(const std::vector<TimedStep>& steps);

}  // namespace opscope
