#include "readers/dumps/snapshot_stages.h"

#include <algorithm>
#include <map>

#include "base/numbers.h"

namespace opscope::dumps {
namespace {

struct NamedRange {
  std::string_view name;
  Interval window;
};

// By start. One that is still open ends with the history.
std::vector<NamedRange> paired_ranges(const std::vector<RangeEnd>& ends, Interval extent) {
  std::vector<NamedRange> ranges;
  std::map<std::string_view, std::vector<size_t>> open;
  for (const RangeEnd& end : ends) {
    std::vector<size_t>& starts = open[end.name];
    if (end.is_start) {
      starts.push_back(ranges.size());
      ranges.push_back({end.name, {end.time, std::max(end.time, extent.end)}});
    } else if (!starts.empty()) {
      Interval& window = ranges[starts.back()].window;
      window.end = std::max(window.start, end.time);
      starts.pop_back();
    }
  }
  // The history may have dropped its oldest entries, and the ranges not.
  std::erase_if(ranges, [&](const NamedRange& range) { return range.window.end <= extent.start; });
  std::ranges::stable_sort(ranges, {}, [](const NamedRange& range) { return range.window.start; });
  return ranges;
}

std::vector<Step> steps_among(const std::vector<NamedRange>& ranges, Interval extent) {
  constexpr std::string_view kStep = "ProfilerStep#";
  std::vector<Step> steps;
  const auto add = [&](int64_t number, Interval window) {
    window.start = std::max(window.start, steps.empty() ? extent.start : steps.back().window.end);
    if (window.length() > 0) steps.push_back({number, window});
  };
  for (const NamedRange& range : ranges) {
    const auto number = range.name.starts_with(kStep) ? parse_integer(range.name.substr(kStep.size())) : std::nullopt;
    if (number) add(*number, range.window);
  }
  if (!steps.empty()) return steps;
  std::string_view update;
  for (const NamedRange& range : ranges) {
    if (update.empty() && range.name.starts_with("Optimizer.step")) update = range.name;
    if (!update.empty() && range.name == update) add(std::ssize(steps), {extent.start, range.window.end});
  }
  return steps;
}

// Autograd's own thread has no Python frames, so where other allocations have some, that tells the backward pass.
Stage stage_of(const Stack& stack, bool has_python_frames) {
  switch (stack.role) {
    case FrameRole::kModuleCall:
      return Stage::kForward;
    case FrameRole::kDataLoader:
      return Stage::kDataLoader;
    case FrameRole::kOptimizer:
      return Stage::kOptimizer;
    case FrameRole::kBackward:
      return Stage::kBackward;
    default:
      return has_python_frames && stack.text == StringId::kEmpty ? Stage::kBackward : Stage::kOther;
  }
}

// A run of allocations in one stage, with the frees that directly follow it from the same stage.
std::vector<StageMark> runs_of(const std::vector<HistoryEntry>& entries, const std::vector<Stack>& stacks) {
  const bool has_python_frames = std::ranges::any_of(entries, [&](const HistoryEntry& entry) {
    return entry.action == Action::kAllocate && stacks[entry.stack].text != StringId::kEmpty;
  });
  std::vector<StageMark> runs;
  bool is_open = false, is_of_main_thread = false;
  for (const HistoryEntry& entry : entries) {
    const bool takes = entry.action == Action::kAllocate || entry.action == Action::kRefuse;
    if (!takes && entry.action != Action::kRequestFree && entry.action != Action::kFree) continue;
    const Stage stage = stage_of(stacks[entry.stack], has_python_frames);
    if (takes && (runs.empty() || runs.back().stage != stage)) {
      // What leads up to a backward pass is its forward pass, or the loss. Hooks within one run on autograd's thread.
      const bool follows_forward = runs.size() > 1 && runs[runs.size() - 2].stage == Stage::kForward;
      if (stage == Stage::kBackward && !runs.empty() && runs.back().stage == Stage::kOther &&
          (is_of_main_thread || follows_forward))
        runs.back().stage = Stage::kForward;
      runs.push_back({{entry.time, entry.time}, stage});
    }
    if (takes) is_of_main_thread = stacks[entry.stack].is_of_main_thread;
    is_open = takes || (is_open && (entry.stack == 0 || stage == runs.back().stage));
    if (is_open) runs.back().window.end = entry.time + 1;
  }
  std::erase_if(runs, [](const StageMark& run) { return run.stage == Stage::kOther; });
  return runs;
}

}  // namespace

void mark_steps_and_stages(const std::vector<RangeEnd>& ends, const std::vector<HistoryEntry>& entries,
                           const std::vector<Stack>& stacks, Timeline& timeline) {
  const std::vector<NamedRange> ranges = paired_ranges(ends, timeline.extent);
  timeline.steps = steps_among(ranges, timeline.extent);
  const std::vector<StageMark> runs = runs_of(entries, stacks);
  timeline.stage_marks = runs;
  for (const NamedRange& range : ranges) {
    if (!range.name.starts_with("Optimizer.")) continue;
    // `step(closure)` runs whole passes inside its own range.
    const auto is_pass = [&](const StageMark& run) {
      return run.stage == Stage::kBackward && range.window.contains(run.window.start);
    };
    if (std::ranges::none_of(overlapping(runs, range.window), is_pass))
      timeline.stage_marks.push_back({range.window, Stage::kOptimizer});
  }
  std::ranges::stable_sort(timeline.stage_marks, {}, [](const StageMark& mark) { return mark.window.start; });
}

}  // namespace opscope::dumps
