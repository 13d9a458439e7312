#include "views/time/step_totals.h"

#include <algorithm>

namespace opscope {
namespace {

// An instant belongs to the stage that launched the work then running; where none runs, to the host's stage.
ByStage<Nanos> stages_of(Interval period, const std::vector<LedgerEntry>& entries, const Spans& spans,
                         const HostStages& stages) {
  HostStages::Cursor host(stages), launches(stages);
  ByStage<Nanos> times{};
  Nanos now = period.start;
  for (const LedgerEntry& entry : overlapping(entries, period)) {
    if (entry.use == Use::kIdle || entry.span == kNoSpan) continue;
    const Interval running = overlap(entry.window, period);
    const SpanId launch = spans.cause[entry.span];
    host.add_times({now, running.start}, times);
    times[static_cast<size_t>(launch == kNoSpan ? Stage::kOther : launches.at(spans.start[launch]))] +=
        running.length();
    now = running.end;
  }
  host.add_times({now, period.end}, times);
  return times;
}

StepTotals totals_of(const Scope& scope, const Ledger& ledger, const HostStages& host) {
  const Profile& profile = scope.profile();
  const std::vector<TimedStep>&steps = scope.steps_or_whole(), counted = scope.counted_steps();
  StepTotals totals{.source = scope.step_source()};
  // A memory snapshot has steps, but only the times of its allocations.
  if (steps.empty() || (!profile.has(Facet::kTimeline) && (!scope.has_steps() || ledger.devices.empty())))
    return totals;
  const std::vector<LedgerEntry> on_any_device =
      ledger.devices.size() > 1 && !profile.lacks_kernels
          ? running_work(scope.timeline(), hull(steps.front().period, steps.back().period))
          : std::vector<LedgerEntry>();
  const std::vector<LedgerEntry>& running = ledger.devices.size() == 1 ? ledger.devices.front().entries : on_any_device;
  const auto from_start = [&](Interval window) {
    return Interval{window.start - scope.timeline().extent.start, window.end - scope.timeline().extent.start};
  };
  totals.rows.resize(steps.size());
  parallel_for(steps.size(), [&](size_t index) {
    const TimedStep& step = steps[index];
    StepRow& row =
        totals.rows[index] = {.rank = profile.rank,
                              .capture = profile.capture,
                              .step = {step.number, from_start(step.host), from_start(step.period), step.state},
                              .is_counted = counted.size() == steps.size() || step.state == StepState::kSteady,
                              .stages = stages_of(step.period, running, scope.spans(), host),
                              .lacks_kernels = profile.lacks_kernels};
    HostStages::Cursor(host).add_times(step.host, row.host_stages);
    for (const DeviceLedger& device : ledger.devices)
      row.devices.emplace_back(device.device, device.times(step.period));
  });
  const IntervalSet counted_time = scope.time_of(counted);
  for (const DeviceLedger& device : ledger.devices) {
    if (device.device) totals.devices += device.times(counted_time);
  }
  for_work_of_steps(scope.timeline(), scope.profile_steps(), steps, [&](SpanId id, size_t step) {
    totals.rows[step].device_events += 1;
    totals.rows[step].device_time += scope.spans().duration[id];
  });
  return totals;
}

}  // namespace

void StepTotals::merge(const StepTotals& other) {
  rows.insert(rows.end(), other.rows.begin(), other.rows.end());
  if (source == StepSource::kNone) source = other.source;
  devices += other.devices;
}

StepTotals step_totals(const Scope& scope, const Ledger& ledger) {
  return totals_of(scope, ledger, HostStages(scope.timeline()));
}

StepTotals step_totals(const Scope& scope) {
  return scope.shared_if_whole([&] {
    std::shared_ptr<const Ledger> ledger;
    std::optional<HostStages> host;
    parallel_invoke({[&] { ledger = scope.ledger(scope.steps_or_whole()); }, [&] { host.emplace(scope.timeline()); }});
    return totals_of(scope, *ledger, *host);
  });
}

}  // namespace opscope
