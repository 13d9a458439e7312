#include "analysis/distributed/overlap.h"

#include <algorithm>

#include "analysis/common/device_time.h"

namespace opscope {
namespace {

struct HostActivity {
  IntervalSet compute;
  IntervalSet communication;
};

// An operator does not compute while its own thread communicates.
HostActivity host_activity(const Timeline& timeline, bool with_operators) {
  const Spans& spans = timeline.spans;
  HostActivity activity;
  for (const SpanRange thread : timeline.spans_on(TrackKind::kThread)) {
    std::vector<Interval> operators, transfers;
    for (const SpanId id : thread) {
      if (spans.role[id] == SpanRole::kCommunication) transfers.push_back(spans.interval(id));
      if (with_operators && spans.kind[id] == SpanKind::kOperator) operators.push_back(spans.interval(id));
    }
    const IntervalSet communication(std::move(transfers));
    activity.compute = activity.compute.united(IntervalSet(std::move(operators)).without(communication));
    activity.communication = activity.communication.united(communication);
  }
  return activity;
}

// `times` has all but the last two figures.
void add_step(std::optional<int64_t> number, OverlapTimes times, WorkerOverlap& worker) {
  const Nanos rest = times.time - times.compute - times.exposed_comm();
  times.other = std::max<Nanos>(rest, 0);
  times.overrun = std::max<Nanos>(-rest, 0);
  worker.steps.push_back({number, times});
  worker.total += times;
}

void add_step(const Step& step, const IntervalSet& compute, const IntervalSet& communication, WorkerOverlap& worker) {
  add_step(
      step.number,
      {step.window.length(), compute.length(), communication.length(), compute.intersected(communication).length()},
      worker);
}

using Devices = std::map<std::optional<int64_t>, WorkerOverlap>;

// A step lasts as long as the host says, or else as long as the profiler's own figures add up to.
Devices reported_overlaps(const Scope& scope) {
  Devices devices;
  for (const ReportedStep& reported : scope.profile().reported_steps) {
    const auto step = std::ranges::find(scope.steps(), reported.step, &Step::number);
    if (step == scope.steps().end() && scope.windows()) continue;
    const Nanos time =
        step != scope.steps().end() ? step->window.length() : reported.compute + reported.exposed_comm + reported.idle;
    add_step(reported.step, {time, reported.compute, reported.comm, reported.comm - reported.exposed_comm},
             devices[reported.device]);
  }
  return devices;
}

Devices host_overlaps(const Scope& scope) {
  const HostActivity host = host_activity(scope.timeline(), true);
  WorkerOverlap worker{.on_host = true};
  for (const Step& step : scope.steps_or_whole()) {
    add_step(step, host.compute.clipped(step.window), host.communication.clipped(step.window), worker);
  }
  return {{std::nullopt, worker}};
}

Devices device_overlaps(const Scope& scope) {
  const std::vector<Step> steps = scope.steps_or_whole();
  std::map<int64_t, WorkerOverlap> devices;
  std::vector<std::vector<SpanId>> launched(steps.size());
  for (const SpanId id : scope.device_work()) {
    devices.try_emplace(scope.timeline().track_of(id).device.value_or(0));
    if (const std::optional<size_t> step = step_at(steps, scope.anchor(id))) launched[*step].push_back(id);
  }
  const IntervalSet on_host = host_activity(scope.timeline(), false).communication;
  for (size_t step = 0; step < steps.size(); ++step) {
    std::map<int64_t, DeviceActivity> activity = activity_by_device(scope.timeline(), launched[step]);
    const IntervalSet from_host = on_host.clipped(steps[step].window);
    for (auto& [device, worker] : devices) {
      add_step(steps[step], activity[device].compute, activity[device].communication.united(from_host), worker);
    }
  }
  return {devices.begin(), devices.end()};
}

}  // namespace

OverlapTimes& OverlapTimes::operator+=(const OverlapTimes& more) {
  return *this = {time + more.time,       compute + more.compute, comm + more.comm,
                  overlap + more.overlap, other + more.other,     overrun + more.overrun};
}

std::vector<WorkerOverlap> worker_overlaps(const Scope& scope) {
  const Profile& profile = scope.profile();
  Devices devices = profile.lacks_kernels             ? reported_overlaps(scope)
                    : profile.has(Facet::kDeviceWork) ? device_overlaps(scope)
                                                      : host_overlaps(scope);
  std::vector<WorkerOverlap> workers;
  for (auto& [device, worker] : devices) {
    worker.rank = profile.rank;
    worker.capture = profile.capture;
    worker.device = device;
    workers.push_back(std::move(worker));
  }
  return workers;
}

}  // namespace opscope
