#include "analysis/common/scope.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"
#include "base/pattern.h"
#include "base/text.h"

namespace opscope {
namespace {

// Matching spans are numbered from 0. One that starts inside another is part of that step.
std::vector<Step> marked_steps(const Profile& profile, const std::string& marker) {
  const Pattern pattern(marker, "--step-marker");
  const Spans& spans = profile.timeline.spans;
  std::vector<std::optional<bool>> matches(profile.strings.size());
  std::vector<Interval> windows;
  for (const Track& track : profile.timeline.tracks) {
    if (track.device || track.kind == TrackKind::kProfiler) continue;
    for (const SpanId id : track.spans) {
      std::optional<bool>& match = matches[index_of(spans.name[id])];
      if (!match) match = pattern.found_in(profile.name_of(id));
      if (*match && spans.kind[id] != SpanKind::kInstant) windows.push_back(spans.interval(id));
    }
  }
  std::ranges::stable_sort(windows, {}, &Interval::start);
  std::vector<Step> steps;
  for (const Interval window : windows) {
    if (!steps.empty() && window.start < steps.back().window.end) {
      steps.back().window = hull(steps.back().window, window);
    } else {
      steps.push_back({std::ssize(steps), window});
    }
  }
  return steps;
}

}  // namespace

Scope::Scope(const Profile& profile, const Selection& selection)
    : profile_(&profile),
      all_steps_(selection.step_marker.empty() ? profile.timeline.steps : marked_steps(profile, selection.step_marker)),
      steps_(all_steps_) {
  if (!selection.steps.empty()) {
    std::erase_if(steps_, [&](const Step& step) { return std::ranges::count(selection.steps, step.number) == 0; });
    std::vector<Interval> windows;
    windows.reserve(steps_.size());
    for (const Step& step : steps_) windows.push_back(step.window);
    windows_ = IntervalSet(std::move(windows));
  }
  if (selection.range) {
    const auto absolute = [&](Nanos time) {
      return timeline().extent.start + std::clamp(time, -kLatestTime, kLatestTime);
    };
    const Interval range{absolute(selection.range->start), absolute(selection.range->end)};
    windows_ = windows_ ? windows_->clipped(range) : IntervalSet({range});
    std::erase_if(steps_,
                  [&](const Step& step) { return step.window.end <= range.start || step.window.start >= range.end; });
  }
}

std::vector<Step> Scope::steps_or_whole() const {
  if (!all_steps_.empty()) return steps_;
  if (!windows_) return {{std::nullopt, timeline().extent}};
  const IntervalSet inside = windows_->clipped(timeline().extent);
  if (inside.empty()) return {};
  return {{std::nullopt, inside.intervals().front()}};
}

bool Scope::contains_time(Nanos time) const {
  if (!windows_) return true;
  const std::vector<Interval>& windows = windows_->intervals();
  const auto next = std::ranges::upper_bound(windows, time, {}, &Interval::end);
  return next != windows.end() && next->contains(time);
}

std::vector<SpanId> Scope::device_work() const {
  std::vector<SpanId> work;
  for (const SpanRange stream : timeline().spans_on(TrackKind::kStream)) {
    for (const SpanId id : stream) {
      if (is_device_work(spans().kind[id]) && contains(id)) work.push_back(id);
    }
  }
  return work;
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

std::optional<size_t> step_at(const std::vector<Step>& steps, Nanos time) {
  const auto after = std::ranges::upper_bound(steps, time, {}, [](const Step& step) { return step.window.start; });
  if (after == steps.begin()) return std::nullopt;
  // The one step that stands for a whole run also holds what starts at its very end.
  const Step& step = *(after - 1);
  const bool inside = step.window.contains(time) || (!step.number && time == step.window.end);
  return inside ? std::optional<size_t>(after - 1 - steps.begin()) : std::nullopt;
}

}  // namespace opscope
