#include "readers/pytorch/stages.h"

#include "base/adaptive_sort.h"
#include "base/text.h"
#include "model/nesting.h"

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

struct Part {
  SpanRange spans;
  bool loader_counts = false;  // A loader that a background thread runs holds no step up.
  std::vector<StageMark> marks;
  std::vector<StageMark> in_optimizers;
};

// `stages` is by name. Operators inside a marked span add nothing to it.
void mark_part(const Spans& spans, const std::vector<Stage>& stages, Part& part) {
  Nanos marked_until = kUnknown, optimizer_until = kUnknown;
  for (const SpanId id : part.spans) {
    const SpanKind kind = spans.kind[id];
    if (kind != SpanKind::kOperator && kind != SpanKind::kAnnotation) continue;
    const Stage stage = stages[index_of(spans.name[id])];
    if (stage == Stage::kForward && (kind != SpanKind::kOperator || spans.end(id) <= marked_until)) continue;
    Nanos& until = stage == Stage::kOptimizer ? optimizer_until : marked_until;
    until = std::max(until, spans.end(id));
    if (stage == Stage::kDataLoader && !part.loader_counts) continue;
    (stage == Stage::kForward && spans.end(id) <= optimizer_until ? part.in_optimizers : part.marks)
        .push_back({spans.interval(id), stage, stage == Stage::kBackward});
  }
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

  const bool has_steps = profile.timeline.has_kind(SpanKind::kStep);
  const auto kinds = profile.timeline.spans.kind.begin();
  std::vector<Part> parts;
  for (const SpanRange thread : profile.timeline.spans_on(TrackKind::kThread)) {
    const bool loader_counts =
        !has_steps || std::find(kinds + thread.first, kinds + thread.last, SpanKind::kStep) != kinds + thread.last;
    for (const SpanRange own : independent_parts(thread, profile.timeline.spans)) parts.push_back({own, loader_counts});
  }
  parallel_for(parts.size(), [&](size_t part) { mark_part(profile.timeline.spans, stages, parts[part]); });
  std::vector<StageMark>& marks = profile.timeline.stage_marks;
  std::vector<StageMark> in_optimizers;
  size_t count = 0;
  for (const Part& part : parts) count += part.marks.size();
  marks.reserve(count);
  for (const Part& part : parts) {
    marks.insert(marks.end(), part.marks.begin(), part.marks.end());
    in_optimizers.insert(in_optimizers.end(), part.in_optimizers.begin(), part.in_optimizers.end());
  }
  sort_marks(marks);
  take_out_closures(profile.timeline, std::move(in_optimizers));
}

}  // namespace opscope::pytorch
