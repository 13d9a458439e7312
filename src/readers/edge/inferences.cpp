#include "readers/edge/inferences.h"

#include <algorithm>

namespace opscope::edge {
namespace {

std::vector<Nanos> time_in_inner_operators(const Timeline& timeline) {
  const Spans& spans = timeline.spans;
  std::vector<Nanos> inner(spans.size());
  for (const SpanId id : spans.all()) {
    if (spans.kind[id] == SpanKind::kOperator && spans.parent[id] != kNoSpan)
      inner[spans.parent[id]] += spans.duration[id];
  }
  return inner;
}

}  // namespace

Profile new_profile(const std::string& file, std::string_view format, std::string_view framework) {
  Profile profile{.format = std::string(format),
                  .framework = std::string(framework),
                  .file = file,
                  .identity = {.worker = file},
                  .recording_hints = {{Facet::kGraph, "open the model's .pte or .onnx together with the profile"}}};
  profile.hardware.platform = "Edge";
  profile.warnings.set_file(file);
  return profile;
}

void add_aside(std::string_view name, Interval time, Profile& profile, TimelineBuilder& builder) {
  StringPool& strings = profile.strings;
  const TrackId track = builder.track(TrackKind::kAsync, strings.intern(profile.framework), strings.intern("Session"));
  builder.add_span({track, strings.intern(name), SpanKind::kOther, time.start, time.length()});
}

void finish_profile(Inferences inferences, Profile& profile, TimelineBuilder& builder) {
  std::ranges::sort(inferences.windows, {}, &Interval::start);
  int64_t number = 0;
  for (const Interval window : inferences.windows) builder.add_step(number++, window);
  builder.finish();
  const std::vector<Nanos> inner = time_in_inner_operators(profile.timeline);
  std::vector<OperatorCall>& calls = inferences.costs.calls;
  const StringId cpu = profile.strings.intern(kCpuUnit);
  const bool delegates = std::ranges::any_of(calls, [&](const OperatorCall& call) { return call.unit != cpu; });
  for (OperatorCall& call : calls) {
    call.span = builder.final_span(call.span);
    if (!call.time && call.span != kNoSpan)
      call.time = std::max<Nanos>(profile.timeline.spans.duration[call.span] - inner[call.span], 0);
    if (call.unit == cpu) call.place = CallPlace::kHost;
    if (delegates && call.unit == cpu && call.role == CostRole::kCompute) call.role = CostRole::kFallback;
  }
  std::erase_if(calls, [](const OperatorCall& call) { return call.span == kNoSpan; });
  profile.operator_calls = std::make_shared<OperatorCalls>(std::move(inferences.costs));
}

}  // namespace opscope::edge
