#include "analysis/scope/scope.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace opscope {
bool Selection::has_rank(int64_t rank) const { return ranks.empty() || std::ranges::count(ranks, rank) > 0; }

Scope::Scope(const Profile& profile, std::shared_ptr<const ProfileSteps> found, SharedResults* shared)
    : profile_(&profile), shared_(shared), found_(std::move(found)) {}

Scope::Scope(const Profile& profile, const Selection& selection, SharedResults* shared)
    : Scope(profile, nullptr, shared != nullptr && shared->is_of(profile) ? shared : nullptr) {
  found_ = shared_result(std::pair(selection.step_marker, selection.finds_steps), [&] {
    return std::make_shared<const ProfileSteps>(find_steps(profile, selection.step_marker, selection.finds_steps));
  });
  selected_ = found_->steps;
  if (!selection.steps.empty()) {
    const std::set<std::optional<int64_t>> numbers(selection.steps.begin(), selection.steps.end());
    std::vector<TimedStep> steps = selected_;
    std::erase_if(steps, [&](const TimedStep& step) { return !numbers.contains(step.number); });
    choose(std::move(steps));
  }
  if (selection.range) {
    const auto shifted = selection.range_shifts.find(profile.rank);
    const Nanos shift = shifted == selection.range_shifts.end() ? 0 : shifted->second;
    const auto absolute = [&](Nanos time) {
      return timeline().extent.start +
             std::clamp(std::clamp(time, -kLatestTime, kLatestTime) + shift, -kLatestTime, kLatestTime);
    };
    cut_to({absolute(selection.range->start), absolute(selection.range->end)});
  }
}

Scope Scope::whole() const {
  Scope scope(*profile_, found_, shared_);
  scope.selected_ = found_->steps;
  return scope;
}

Scope Scope::only(std::vector<TimedStep> steps) const {
  Scope scope = whole();
  scope.choose(std::move(steps));
  return scope;
}

Scope Scope::whole_steps() const {
  if (!range_) return *this;
  Scope scope = only(selected_);
  scope.steps_are_chosen_ = steps_are_chosen_;
  return scope;
}

void Scope::choose(std::vector<TimedStep> steps) {
  selected_ = std::move(steps);
  steps_are_chosen_ = true;
  is_empty_ = selected_.empty();
  std::vector<Interval> windows;
  windows.reserve(selected_.size());
  // The one step that stands for a whole run also holds what starts at its very end.
  for (const TimedStep& step : selected_) windows.push_back({step.host.start, step.host.end + (step.number ? 0 : 1)});
  windows_ = IntervalSet(std::move(windows));
}

void Scope::cut_to(Interval range) {
  range_ = range;
  windows_ = windows_ ? windows_->clipped(range) : IntervalSet({range});
  std::erase_if(selected_, [&](const TimedStep& step) {
    return overlap(step.host, range).length() == 0 && overlap(step.period, range).length() == 0;
  });
  if (!has_steps() && !selected_.empty()) {
    TimedStep& all = selected_.front();
    const Interval host = overlap(all.host, range), period = overlap(all.period, range);
    // The range may end before the device is free for the run's first work.
    all = {std::nullopt, host, period.length() > 0 ? period : host};
  }
  // A range may lie between the steps. One cannot apply to a profile without times.
  is_empty_ = steps_are_chosen_ ? selected_.empty()
                                : profile_->has(Facet::kTimeline) && overlap(timeline().extent, range).length() == 0;
}

std::vector<TimedStep> Scope::counted_steps() const {
  std::vector<TimedStep> steady = selected_;
  if (!steps_are_chosen_) std::erase_if(steady, [](const TimedStep& step) { return step.state != StepState::kSteady; });
  return steady.empty() ? selected_ : steady;
}

IntervalSet Scope::time_of(const std::vector<TimedStep>& steps) const {
  return range_ ? periods_of(steps).clipped(*range_) : periods_of(steps);
}

std::vector<SpanId> Scope::device_work() const {
  std::vector<SpanId> work;
  if (windows_ && windows_->empty()) return work;
  for (const SpanRange stream : timeline().spans_on(TrackKind::kStream)) {
    for (const SpanId id : stream) {
      if (is_device_work(spans().kind[id]) && contains(id)) work.push_back(id);
    }
  }
  return work;
}

std::shared_ptr<const Ledger> Scope::ledger(const std::vector<TimedStep>& steps) const {
  return shared_result(steps, [&] { return std::make_shared<const Ledger>(make_ledger(*profile_, steps)); });
}

std::vector<int64_t> parse_number_list(std::string_view text, std::string_view option) {
  constexpr int64_t kLongestRange = 1'000'000;
  std::vector<int64_t> numbers;
  for (const std::string_view item : split(text, ',')) {
    const size_t dash = item.find('-');
    const std::optional<int64_t> first = parse_integer(trim(item.substr(0, dash)));
    const std::optional<int64_t> last = dash == item.npos ? first : parse_integer(trim(item.substr(dash + 1)));
    if (!first || !last || *last < *first || *last - *first > kLongestRange) {
      throw Error(fmt::format("{} takes numbers such as 3, 0,2 or 4-7, not '{}'", option, text));
    }
    for (int64_t offset = 0; offset <= *last - *first; ++offset) numbers.push_back(*first + offset);
  }
  return numbers;
}

}  // namespace opscope
