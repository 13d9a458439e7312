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
  for (const SpanRange thread : profile.timeline.spans_on(TrackKind::kThread)) {
    Nanos marked_until = kUnknown;  // Operators inside a marked span add nothing to it.
    for (const SpanId id : thread) {
      const SpanKind kind = spans.kind[id];
      if (kind != SpanKind::kOperator && kind != SpanKind::kAnnotation) continue;
      const Stage stage = stages[index_of(spans.name[id])];
      if (stage == Stage::kForward && (kind != SpanKind::kOperator || spans.end(id) <= marked_until)) continue;
      marks.push_back({spans.interval(id), stage, stage == Stage::kBackward});
      marked_until = std::max(marked_until, spans.end(id));
    }
  }
  adaptive_sort(marks.begin(), marks.end(),
                [](const StageMark& a, const StageMark& b) { return a.window.start < b.window.start; });
}

}  // namespace opscope::pytorch
