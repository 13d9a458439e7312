#include "readers/pytorch/stages.h"

#include "base/adaptive_sort.h"
#include "base/text.h"

namespace opscope::pytorch {
namespace {

// Before PyTorch 1.10 the engine left no span of its own, only its nodes: "AddmmBackward", "MulBackward0".
bool is_autograd_node(std::string_view name) {
  while (!name.empty() && is_digit(name.back())) name.remove_suffix(1);
  return name.ends_with("Backward") || name.starts_with("torch::autograd::");
}

Stage stage_by_name(std::string_view name, bool has_engine_spans) {
  if (name.starts_with("enumerate(DataLoader)")) return Stage::kDataLoader;
  if (name.starts_with("Optimizer.")) return Stage::kOptimizer;
  const bool backward = has_engine_spans ? name.starts_with("autograd::engine::") : is_autograd_node(name);
  return backward ? Stage::kBackward : Stage::kForward;
}

void sort_marks(std::vector<StageMark>& marks) {
  adaptive_sort(marks.begin(), marks.end(),
                [](const StageMark& a, const StageMark& b) { return a.window.start < b.window.start; });
}

// When the forward pass began whose backward pass is `backward`, if the profile ties the two.
Nanos forward_start(const Timeline& timeline, Interval backward) {
  const Spans& spans = timeline.spans;
  Nanos start = kLatestTime;
  for (const SpanRange thread : timeline.spans_on(TrackKind::kThread)) {
    const auto starts = spans.start.begin();
    for (SpanId id = std::lower_bound(starts + thread.first, starts + thread.last, backward.start) - starts;
         id < thread.last && spans.start[id] < backward.end; ++id) {
      for (SpanId forward = spans.cause[id]; forward != kNoSpan; forward = spans.parent[forward]) {
        if (spans.kind[forward] == SpanKind::kOperator) start = std::min(start, spans.start[forward]);
      }
    }
  }
  return start == kLatestTime ? kUnknown : start;
}

// `optimizer.step(closure)` runs whole passes inside its own range. Each reaches from the forward pass to the end of
// the backward pass, and only the rest is the optimizer's. `operators` are the outermost ones inside optimizers.
void take_out_closures(Timeline& timeline, std::vector<StageMark> operators) {
  std::vector<StageMark>& marks = timeline.stage_marks;
  std::vector<StageMark> added;
  sort_marks(operators);
  const auto first_from = [](const std::vector<StageMark>& list, Nanos time) {
    return std::ranges::lower_bound(list, time, {}, [](const StageMark& mark) { return mark.window.start; });
  };
  for (StageMark& optimizer : marks) {
    if (optimizer.stage != Stage::kOptimizer) continue;
    std::vector<Interval> backward_passes;
    for (auto mark = first_from(marks, optimizer.window.start);
         mark != marks.end() && mark->window.start < optimizer.window.end; ++mark) {
      if (mark->stage != Stage::kBackward || mark->window.end > optimizer.window.end) continue;
      const auto between =
          backward_passes.empty() ? operators.end() : first_from(operators, backward_passes.back().end);
      if (backward_passes.empty() || (between != operators.end() && between->window.start < mark->window.start))
        backward_passes.push_back(mark->window);
      backward_passes.back() = hull(backward_passes.back(), mark->window);
    }
    if (backward_passes.empty()) continue;
    Nanos from = optimizer.window.start;
    for (const Interval backward : backward_passes) {
      // What precedes the first pass only prepares its input.
      const Nanos start =
          from == optimizer.window.start ? from : std::clamp(forward_start(timeline, backward), from, backward.start);
      added.push_back({{from, start}, Stage::kOptimizer});
      added.insert(added.end(), first_from(operators, start), first_from(operators, backward.start));
      from = backward.end;
    }
    added.push_back({{from, optimizer.window.end}, Stage::kOptimizer});
    optimizer.stage = Stage::kOther;
  }
  std::erase_if(added, [](const StageMark& mark) { return mark.window.length() == 0; });
  std::erase_if(marks, [](const StageMark& mark) { return mark.stage == Stage::kOther; });
  marks.insert(marks.end(), added.begin(), added.end());
  if (!added.empty()) sort_marks(marks);
}

// A loader that a background thread runs holds no step up.
bool may_hold_steps_up(const Timeline& timeline, SpanRange thread) {
  const auto has_step = [&](SpanRange range) {
    const auto kinds = timeline.spans.kind.begin();
    return std::find(kinds + range.first, kinds + range.last, SpanKind::kStep) != kinds + range.last;
  };
  return has_step(thread) || !timeline.has_kind(SpanKind::kStep);
}

}  // namespace

void mark_stages(Profile& profile) {
  bool has_engine_spans = false;
  std::vector<Stage> stages(profile.strings.size());
  for (uint32_t id = 0; id < stages.size(); ++id) {
    has_engine_spans |= profile.strings[StringId{id}].starts_with("autograd::engine::");
  }
  for (uint32_t id = 0; id < stages.size(); ++id)
    stages[id] = stage_by_name(profile.strings[StringId{id}], has_engine_spans);

  const Spans& spans = profile.timeline.spans;
  std::vector<StageMark>& marks = profile.timeline.stage_marks;
  std::vector<StageMark> in_optimizers;
  for (const SpanRange thread : profile.timeline.spans_on(TrackKind::kThread)) {
    // Operators inside a marked span add nothing to it.
    Nanos marked_until = kUnknown, optimizer_until = kUnknown;
    std::optional<bool> loader_counts;
    for (const SpanId id : thread) {
      const SpanKind kind = spans.kind[id];
      if (kind != SpanKind::kOperator && kind != SpanKind::kAnnotation) continue;
      const Stage stage = stages[index_of(spans.name[id])];
      if (stage == Stage::kForward && (kind != SpanKind::kOperator || spans.end(id) <= marked_until)) continue;
      Nanos& until = stage == Stage::kOptimizer ? optimizer_until : marked_until;
      until = std::max(until, spans.end(id));
      if (stage == Stage::kDataLoader && !loader_counts) loader_counts = may_hold_steps_up(profile.timeline, thread);
      if (stage == Stage::kDataLoader && !*loader_counts) continue;
      (stage == Stage::kForward && spans.end(id) <= optimizer_until ? in_optimizers : marks)
          .push_back({spans.interval(id), stage, stage == Stage::kBackward});
    }
  }
  sort_marks(marks);
  take_out_closures(profile.timeline, std::move(in_optimizers));
}

}  // namespace opscope::pytorch
