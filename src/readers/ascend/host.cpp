#include "readers/ascend/host.h"

#include "base/text.h"
#include "readers/pytorch/categories.h"

namespace opscope::ascend {

SpanId add_host_span(const HostCall& call, SpanKind kind, Capture& capture, SpanRole role) {
  const bool is_frame = kind == SpanKind::kFrame || kind == SpanKind::kModule;
  const TrackId track = capture.host_track(call.thread, is_frame ? TrackKind::kFrames : TrackKind::kThread);
  return capture.builder.add_span(
      {track, call.name, kind, call.window.start, call.window.length(), call.details, role});
}

SpanId add_operator(const HostCall& call, std::optional<int64_t> sequence, bool is_backward, Capture& capture) {
  const pytorch::Meaning meaning = pytorch::operator_meaning(capture.strings[call.name]);
  const SpanId span = add_host_span(call, meaning.kind, capture, meaning.role);
  if (meaning.step) {
    capture.builder.add_step(*meaning.step, call.window);
    capture.has_host_steps = true;
  }
  if (sequence && *sequence >= 0 && meaning.kind == SpanKind::kOperator) {
    capture.builder.ties().add(TieKind::kBackward, is_backward ? TieEnd::kEffect : TieEnd::kCause, *sequence, span);
    capture.autograd_names.insert(call.name);
  }
  return span;
}

SpanId add_frame(const HostCall& call, Capture& capture) {
  const std::string_view name = capture.strings[call.name];
  if (!name.starts_with("nn.Module: ")) return add_host_span(call, SpanKind::kFrame, capture);
  const StringId module = capture.strings.intern(pytorch::module_name(name));
  return add_host_span({call.thread, module, call.window, call.details}, SpanKind::kModule, capture);
}

SpanId add_cann_call(const HostCall& call, std::optional<int64_t> connection, Capture& capture) {
  const SpanId span = add_host_span(call, SpanKind::kRuntime, capture);
  if (!connection || *connection < 0) return span;
  capture.builder.ties().add(TieKind::kLaunch, TieEnd::kCause, *connection, span);
  capture.builder.ties().add(TieKind::kFlow, TieEnd::kCause, *connection, span);
  if (capture.strings[call.name] == "Node@launch") capture.kernel_launches.push_back(*connection);
  return span;
}

// torch_npu records its own call of a CANN operator, such as aclnnMm, as one more operator inside aten::mm. As a launch
// it leaves the device time with aten::mm, where a GPU's is too.
void refine_operators(Capture& capture) {
  Timeline& timeline = capture.profile.timeline;
  Spans& spans = timeline.spans;
  const auto is_plain = [&](SpanId id) {
    return spans.kind[id] == SpanKind::kOperator && !capture.autograd_names.contains(spans.name[id]) &&
           !contains(capture.profile.name_of(id), "::");
  };
  const auto is_inside = [&](SpanId id, SpanKind kind) {
    return timeline.enclosing(spans.parent[id], kind) != kNoSpan;
  };

  std::vector<bool> is_launch(capture.strings.size());
  for (const Task& task : capture.tasks) {
    const SpanId span = capture.builder.final_span(task.span);
    const SpanId cause = span == kNoSpan ? kNoSpan : spans.cause[span];
    if (cause == kNoSpan || is_launch[index_of(spans.name[cause])]) continue;
    is_launch[index_of(spans.name[cause])] = is_plain(cause) && is_inside(cause, SpanKind::kOperator);
  }
  for (const SpanRange thread : timeline.spans_on(TrackKind::kThread)) {
    for (const SpanId id : thread) {
      if (spans.kind[id] != SpanKind::kOperator) continue;
      if (is_launch[index_of(spans.name[id])]) {
        spans.kind[id] = SpanKind::kRuntime;
      } else if (id + 1 < thread.last && spans.parent[id + 1] == id && spans.kind[id + 1] != SpanKind::kRuntime &&
                 !is_inside(id, SpanKind::kOperator) && !is_inside(id, SpanKind::kRuntime) && is_plain(id) &&
                 !capture.profile.name_of(id).starts_with("aclnn")) {
        spans.kind[id] = SpanKind::kAnnotation;
        spans.role[id] = pytorch::meaning_of("user_annotation", capture.profile.name_of(id), "").role;
      }
    }
  }
}

}  // namespace opscope::ascend
