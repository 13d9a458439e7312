#include "views/compare/side_details.h"

#include <algorithm>

#include "analysis/scope/attribution.h"
#include "model/runtime_calls.h"

namespace opscope {
namespace {

void add_device_work(const SideSource& source, Side& side) {
  const Profile& profile = source.whole.profile();
  const Spans& spans = source.whole.spans();
  RowsByName operators(source, side.operators), kernels(source, side.kernels);
  const ModuleMap modules = profile.has(Facet::kModules) ? map_modules(profile) : ModuleMap();
  std::map<Family, StepSum> families;
  StepSum device_time, kernel_count, launches;
  SpanId last_launcher = kNoSpan, last_launch = kNoSpan;
  const auto take = [&](SpanId id, size_t step) {
    const auto time = static_cast<double>(spans.duration[id]);
    device_time.add(step, time);
    kernels[id].add(step, time, 1);
    families[profile.class_of(id).family].add(step, time, 1);
    if (spans.kind[id] != SpanKind::kMemory) {
      kernel_count.add(step, 1);
      if (spans.cause[id] != kNoSpan && spans.cause[id] != last_launch) launches.add(step, 1);
      last_launch = spans.cause[id];
    }
    const SpanId launcher = source.launcher_of(id);
    // A call's kernels follow one another, and only the first counts the call.
    const double calls = launcher != last_launcher || launcher == kNoSpan ? 1 : 0;
    last_launcher = launcher;
    operators.of_work(id).add(step, time, calls);
    if (!modules.of_span.empty() && modules.of_span[id] != 0)
      side.modules[mapped_name(source.names, modules.paths[modules.of_span[id]])].add(step, time, calls);
  };
  for_work_of_steps(profile.timeline, source.whole.profile_steps(), source.steps, take);
  for (auto& [family, sum] : families) side.classes[std::string(family_name(family))] = std::move(sum);
  if (profile.lacks_kernels || !profile.has(Facet::kDeviceWork)) return;
  side.totals[kDeviceTimeFigure] = std::move(device_time);
  side.totals[kKernelsFigure] = std::move(kernel_count);
  if (launches.total > 0) side.totals[kLaunchesFigure] = std::move(launches);
}

void add_runtime_calls(const SideSource& source, Side& side) {
  const Profile& profile = source.whole.profile();
  const Spans& spans = source.whole.spans();
  RowsByName calls(source, side.runtime_calls);
  StepSum launches, waits;
  bool has_known_calls = false;  // Without any, the profiler may not have recorded waits.
  for (const SpanRange thread : profile.timeline.spans_on(TrackKind::kThread)) {
    Nanos counted_until = kUnknown;  // The runtime's call may wrap the driver's.
    for (const SpanId id : thread) {
      if (spans.kind[id] != SpanKind::kRuntime) continue;
      const CallRole role = profile.class_of(id).role;
      has_known_calls |= role != CallRole::kOther;
      const std::optional<size_t> step = source.step_of(id);
      if (!step) continue;
      calls[id].add(*step, static_cast<double>(spans.duration[id]), 1);
      const bool is_launch = role == CallRole::kKernelLaunch || role == CallRole::kGraphLaunch;
      if ((!is_launch && !waits_for_device(role)) || spans.start[id] < counted_until) continue;
      (is_launch ? launches : waits).add(*step, 1);
      counted_until = spans.end(id);
    }
  }
  // Where names tell the launches, they count even those whose kernels the profiler dropped.
  if (launches.total > 0) side.totals[kLaunchesFigure] = std::move(launches);
  if (has_known_calls) side.totals[kSynchronizationsFigure] = std::move(waits);
}

}  // namespace

void add_details(const SideSource& source, Side& side) {
  add_device_work(source, side);
  add_runtime_calls(source, side);
  const Profile& profile = source.whole.profile();
  for (const Collective& collective : profile.collectives) {
    const std::optional<size_t> step = collective.span == kNoSpan ? std::nullopt : source.step_of(collective.span);
    if (!step) continue;
    const std::string_view operation = profile.strings[collective.operation];
    side.collectives[std::string(operation.empty() ? "(unknown)" : operation)].add(
        *step, static_cast<double>(source.whole.spans().duration[collective.span]), 1);
  }
}

Sums allocations_by_operator(const SideSource& source) {
  const std::vector<MemorySpace>& spaces = source.whole.profile().memory;
  const bool on_device = std::ranges::any_of(spaces, [](const MemorySpace& space) { return space.device.has_value(); });
  Sums sums;
  RowsByName rows(source, sums);
  for (const MemorySpace& space : spaces) {
    if (space.device.has_value() != on_device) continue;
    for (const Allocation& block : space.allocations) {
      const std::optional<size_t> step =
          block.allocated_at == kUnknown ? std::nullopt : step_at(source.steps, block.allocated_at);
      if (!step) continue;
      const SpanId call = block.allocated_by == kNoSpan ? kNoSpan : source.called[block.allocated_by];
      const std::string_view named = source.whole.profile().strings[block.owner_name];
      (call != kNoSpan ? rows[call] : sums[mapped_name(source.names, named.empty() ? "(no operator)" : named)])
          .add(*step, static_cast<double>(block.bytes), 1);
    }
  }
  return sums;
}

}  // namespace opscope
