#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <map>
#include "analysis/scope/shared_results.h"
#include "analysis/time/ledger.h"
#include "analysis/time/steps.h"
#include "model/profile.h"

namespace opscope {

// The part of a run that the user asked about. Empty members select everything.
struct Selection {
  std::vector<int64_t> ranks;
  std::vector<int64_t> steps;
  std::string step_marker;        // Host spans whose names match are the steps, in place of the recorded ones.
  std::optional<Interval> range;  // In nanoseconds from the start of each profile's extent.
  std::map<int64_t, Nanos>
      range_shifts;         // By rank, what is added to the range, so that it is one time on a shared clock.
  bool finds_steps = true;  // Where the framework marks none. The tools that opscope stands in for do not.

  bool has_rank(int64_t rank) const;
};

// A Selection applied to one profile. A span is in scope when it starts in it; device work, when its launch does.
class Scope {
 public:
  // `shared` is used if it is of this profile, and must outlive the scope.
  Scope(const Profile& profile, const Selection& selection, SharedResults* shared = nullptr);

  // The same profile with everything selected; and with just these of its steps, whole.
  Scope whole() const;
  Scope only(std::vector<TimedStep> steps) const;
  // The same with a range widened to the steps that it touches.
  Scope whole_steps() const;

  const Profile& profile() const { return *profile_; }
  const Timeline& timeline() const { return profile_->timeline; }
  const Spans& spans() const { return profile_->timeline.spans; }

  StepSource step_source() const { return found_->source; }
  bool has_steps() const { return step_source() != StepSource::kNone; }
  // Every step; or the whole profile as one.
  const std::vector<TimedStep>& profile_steps() const { return found_->steps; }
  // Every step, and the selected ones, by start. Empty where the profile has none.
  const std::vector<TimedStep>& all_steps() const { return has_steps() ? found_->steps : kNoSteps; }
  const std::vector<TimedStep>& steps() const { return has_steps() ? selected_ : kNoSteps; }
  // The selected steps; or, where the profile has none, one step without a number that covers everything in scope.
  const std::vector<TimedStep>& steps_or_whole() const { return selected_; }
  // Those of them that a mean is taken over: the steady ones, unless steps were chosen by number or none is steady.
  std::vector<TimedStep> counted_steps() const;

  // The instant that decides which step and stage a span belongs to.
  Nanos anchor(SpanId id) const { return anchor_of(spans(), found_->steps, id); }
  bool contains(SpanId id) const { return !windows_ || windows_->contains(anchor(id)); }
  bool contains_time(Nanos time) const { return !windows_ || windows_->contains(time); }
  // The selected time of the host; null when it is all selected.
  const std::optional<IntervalSet>& windows() const { return windows_; }
  // The periods of those steps, cut to the selected range.
  IntervalSet time_of(const std::vector<TimedStep>& steps) const;
  // The selection leaves nothing of this profile.
  bool is_empty() const { return is_empty_; }

  // All device work in scope, by track and then by start.
  std::vector<SpanId> device_work() const;
  // See make_ledger().
  std::shared_ptr<const Ledger> ledger(const std::vector<TimedStep>& steps) const;

  // What `make` returns, which may depend on the profile, on all its steps and on `key`, but not on the selection.
  template <typename Key, typename Make>
  auto shared_result(const Key& key, Make make) const {
    return shared_ == nullptr ? make() : shared_->get(std::pair(found_, key), make);
  }
  // The same for what depends on the selection too, which is shared only where everything is selected.
  template <typename Make, typename Key = std::tuple<>>
  auto shared_if_whole(Make make, const Key& key = {}) const {
    return windows_ ? make() : shared_result(key, make);
  }

 private:
  static inline const std::vector<TimedStep> kNoSteps;

  Scope(const Profile& profile, std::shared_ptr<const ProfileSteps> found, SharedResults* shared);
  void choose(std::vector<TimedStep> steps);
  void cut_to(Interval range);

  const Profile* profile_;
  SharedResults* shared_;
  std::shared_ptr<const ProfileSteps> found_;
  std::vector<TimedStep> selected_;
  std::optional<IntervalSet> windows_;
  std::optional<Interval> range_;
  bool steps_are_chosen_ = false;
  bool is_empty_ = false;
};

// Reads "3", "0,2" or "4-7" as given to --rank and --step. Throws Error, naming `option`.
std::vector<int64_t> parse_number_list(std::string_view text, std::string_view option);

}  // namespace opscope
