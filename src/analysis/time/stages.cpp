#include "analysis/time/stages.h"

#include <algorithm>
#include "base/gallop.h"

namespace opscope {
namespace {

// Marks that bridge gaps make one run until another stage, or another step, begins between two of them.
ByStage<std::vector<Interval>> marked_runs(const Timeline& timeline, Interval window) {
  ByStage<std::vector<Interval>> runs;
  std::optional<Stage> open;
  auto next_step = timeline.steps.begin();
  for (const StageMark& mark : timeline.stage_marks) {
    for (; next_step != timeline.steps.end() && next_step->window.start <= mark.window.start; ++next_step) open.reset();
    std::vector<Interval>& own = runs[static_cast<size_t>(mark.stage)];
    if (mark.bridges_gaps && open == mark.stage) {
      own.back() = hull(own.back(), mark.window);
      continue;
    }
    if (mark.window.start >= window.end && !open) break;
    if (!own.empty() && own.back().end <= window.start && open != mark.stage) own.pop_back();
    own.push_back(mark.window);
    if (open && mark.window.start >= runs[static_cast<size_t>(*open)].back().end) open.reset();
    if (mark.bridges_gaps) open = mark.stage;
  }
  return runs;
}

}  // namespace

std::string_view stage_name(Stage stage) {
  static constexpr ByStage<std::string_view> kNames = {"dataloader", "forward", "backward", "optimizer", "other"};
  return kNames[static_cast<size_t>(stage)];
}

std::string_view stage_label(Stage stage) {
  static constexpr ByStage<std::string_view> kLabels = {"Data loading", "Forward", "Backward", "Optimizer", "Other"};
  return kLabels[static_cast<size_t>(stage)];
}

IntervalSet marked_time(const Timeline& timeline, Stage stage) {
  std::vector<Interval> windows;
  for (const StageMark& mark : timeline.stage_marks) {
    if (mark.stage == stage) windows.push_back(mark.window);
  }
  return IntervalSet(std::move(windows));
}

HostStages::HostStages(const Timeline& timeline, Interval window) {
  ByStage<std::vector<Interval>> runs = marked_runs(timeline, window);
  IntervalSet taken;
  for (const Stage stage : {Stage::kDataLoader, Stage::kOptimizer, Stage::kBackward, Stage::kForward}) {
    const IntervalSet own = IntervalSet(std::move(runs[static_cast<size_t>(stage)])).without(taken);
    const auto before = std::ssize(stretches_);
    stretches_.reserve(stretches_.size() + own.intervals().size());
    for (const Interval one : own.intervals()) stretches_.push_back({one, stage});
    std::ranges::inplace_merge(stretches_, stretches_.begin() + before, {},
                               [](const Stretch& one) { return one.window.start; });
    if (stage != Stage::kForward) taken = taken.united(own);
  }
}

void HostStages::Cursor::move_to(Nanos time) {
  next_ = gallop(stretches_, next_, [&](const Stretch& one) { return one.window.end <= time; });
}

Stage HostStages::Cursor::at(Nanos time) {
  move_to(time);
  return next_ < stretches_.size() && stretches_[next_].window.start <= time ? stretches_[next_].stage : Stage::kOther;
}

void HostStages::Cursor::add_times(Interval window, ByStage<Nanos>& times) {
  times.back() += window.length();
  move_to(window.start);
  for (size_t at = next_; at < stretches_.size() && stretches_[at].window.start < window.end; ++at) {
    const Nanos time = overlap(stretches_[at].window, window).length();
    times[static_cast<size_t>(stretches_[at].stage)] += time;
    times.back() -= time;
  }
}

IntervalSet HostStages::time_of(Stage stage, const IntervalSet& windows) const {
  if (windows.empty()) return {};
  std::vector<Interval> marked;
  for (const Stretch& stretch :
       overlapping(stretches_, hull(windows.intervals().front(), windows.intervals().back()))) {
    if (stretch.stage == stage || stage == Stage::kOther) marked.push_back(stretch.window);
  }
  const IntervalSet set(std::move(marked));
  return stage == Stage::kOther ? windows.without(set) : windows.intersected(set);
}

}  // namespace opscope
