#include "analysis/time/steady.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/median.h"

namespace opscope {
namespace {

// Whether the step at one end of `all` was cut off by the recording.
bool is_partial(std::span<const StepContent> all, bool at_start) {
  const StepContent& own = at_start ? all.front() : all.back();
  if (all.size() == 2) {
    // The other may be the larger because it warms up, so this one must also lack its edge.
    const StepContent& other = at_start ? all.back() : all.front();
    const auto edge = at_start ? &StepContent::first : &StepContent::last;
    return 2 * own.count < other.count && (own.*edge).second != (other.*edge).second;
  }
  const auto [least, most] = std::ranges::minmax(all.subspan(1, all.size() - 2), {}, &StepContent::count);
  const auto usual = static_cast<double>(std::min(least.count, (at_start ? all.back() : all.front()).count * 2));
  const auto spread = static_cast<double>(most.count - least.count);
  return static_cast<double>(own.count) < std::max(0.5 * usual, std::min(0.98 * usual, usual - spread));
}

// The usual length of some steps, and how far from it chance takes one.
struct TypicalTime {
  double time = 0;
  double reach = 0;
};

TypicalTime usual_of(const std::vector<double>& times) {
  // Five standard deviations, from the median deviation; and more of the step where few steps tell the noise.
  constexpr double kDeviations = 5 * 1.4826;
  const double least_share = times.size() == 1 ? 0.5 : times.size() < 4 ? 0.2 : 0.05;
  const double time = lower_median(times);
  std::vector<double> deviations(times.size());
  std::ranges::transform(times, deviations.begin(), [&](double one) { return std::abs(one - time); });
  return {time, std::max(least_share * time, kDeviations * lower_median(std::move(deviations)))};
}

// Whether the first of `times` is out of line with the rest, and is not just the first of several such.
bool is_warm_up(std::span<const double> times) {
  const TypicalTime usual = usual_of({times.begin() + 1, times.end()});
  const double excess = times.front() - usual.time;
  // A first step is quick only if it had a head start, such as batches that were ready.
  constexpr double kLeastHeadStart = 0.15;
  if (std::abs(excess) <= usual.reach || (excess < 0 && (times.size() == 2 || -excess < kLeastHeadStart * usual.time)))
    return false;
  std::vector<size_t> alike;
  bool has_settled = false;
  for (size_t index = 1; index < times.size(); ++index) {
    const double ratio = (times[index] - usual.time) / excess;
    if (has_settled && ratio > 0.67 && ratio < 1.5) alike.push_back(index);
    has_settled |= ratio < 0.5;
  }
  // A single one like it is a recurrence only if the recording ends before a third is due.
  return alike.empty() || (alike.size() == 1 && 2 * alike.front() < times.size());
}

std::optional<size_t> single_stall(std::span<const double> times) {
  constexpr double kLeastShare = 0.4, kClearLead = 3;
  if (times.size() < 3) return std::nullopt;
  const size_t longest = std::ranges::max_element(times) - times.begin();
  std::vector<double> others(times.begin(), times.end());
  others.erase(others.begin() + longest);
  const TypicalTime usual = usual_of(others);
  const double least =
      std::max({usual.reach, kLeastShare * usual.time, kClearLead * (std::ranges::max(others) - usual.time)});
  return times[longest] - usual.time > least ? std::optional(longest) : std::nullopt;
}

}  // namespace

void mark_incomplete_steps(const std::vector<StepContent>& contents, std::vector<TimedStep>& steps) {
  if (std::ranges::none_of(contents, &StepContent::count)) return;
  size_t first = 0, last = steps.size() - 1;
  for (; contents[first].count == 0; ++first) steps[first].state = StepState::kEmpty;
  for (; contents[last].count == 0; --last) steps[last].state = StepState::kEmpty;
  if (first == last) return;
  const std::span<const StepContent> rest(&contents[first], last - first + 1);
  if (is_partial(rest, true)) steps[first].state = StepState::kPartial;
  if (is_partial(rest, false)) steps[last].state = StepState::kPartial;
}

void mark_outlying_steps(std::vector<TimedStep>& steps) {
  constexpr size_t kLongestWarmUp = 32;
  std::vector<TimedStep*> steady;
  std::vector<double> times;
  for (TimedStep& step : steps) {
    if (step.state != StepState::kSteady) continue;
    steady.push_back(&step);
    times.push_back(static_cast<double>(step.period.length()));
  }
  size_t first = 0;
  for (; first + 1 < times.size() && first < kLongestWarmUp && is_warm_up(std::span(times).subspan(first)); ++first)
    steady[first]->state = StepState::kWarmUp;
  if (const std::optional<size_t> stall = single_stall(std::span(times).subspan(first)))
    steady[first + *stall]->state = StepState::kStall;
}

}  // namespace opscope
