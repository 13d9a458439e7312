#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/profile.h"

namespace opscope {

// The part of a run that the user asked about. Empty members select everything.
struct Selection {
  std::vector<int64_t> ranks;
  std::vector<int64_t> steps;
  std::string step_marker;        // Host spans whose names match are the steps, in place of the recorded ones.
  std::optional<Interval> range;  // In nanoseconds from the start of each profile's extent.
};

// A Selection applied to one profile. A span is in scope when it starts in it; device work, when its launch does.
class Scope {
 public:
  Scope(const Profile& profile, const Selection& selection);

  const Profile& profile() const { return *profile_; }
  const Timeline& timeline() const { return profile_->timeline; }
  const Spans& spans() const { return profile_->timeline.spans; }

  const std::vector<Step>& all_steps() const { return all_steps_; }
  // The selected steps, by start. Empty where none were recorded.
  const std::vector<Step>& steps() const { return steps_; }
  // The same; or, where none were recorded, one step without a number that covers everything in scope.
  std::vector<Step> steps_or_whole() const;

  // The instant that decides which step and stage a span belongs to.
  Nanos anchor(SpanId id) const {
    const SpanId cause = spans().cause[id];
    return spans().start[cause != kNoSpan && is_device_work(spans().kind[id]) ? cause : id];
  }
  bool contains(SpanId id) const { return !windows_ || contains_time(anchor(id)); }
  bool contains_time(Nanos time) const;
  // The selected time; null when it is all selected.
  const std::optional<IntervalSet>& windows() const { return windows_; }
  // All device work in scope, by track and then by start.
  std::vector<SpanId> device_work() const;

 private:
  const Profile* profile_;
  std::vector<Step> all_steps_;
  std::vector<Step> steps_;
  std::optional<IntervalSet> windows_;
};

// Reads "3", "0,2" or "4-7" as given to --rank and --step. Throws Error, naming `option`.
std::vector<int64_t> parse_number_list(std::string_view text, std::string_view option);

// The index of the last of `steps` that has begun by `time`, if it has not ended.
std::optional<size_t> step_at(const std::vector<Step>& steps, Nanos time);

}  // namespace opscope
