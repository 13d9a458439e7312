#include <fmt/core.h>

#include <algorithm>

#include "analysis/time/host_activity.h"
#include "base/text.h"
#include "base/units.h"
#include "views/advice/cases.h"
#include "views/advice/rules.h"

namespace opscope {
namespace {

// Tells what the host was in while a device had nothing to run.
class ActivityFinder {
 public:
  explicit ActivityFinder(const Timeline& timeline) : timeline_(timeline) {
    const auto step = std::ranges::find(timeline.spans.kind, SpanKind::kStep);
    if (step != timeline.spans.kind.end()) main_ = timeline.spans.track[step - timeline.spans.kind.begin()];
  }

  // On the thread that launched next, or else on the main one.
  SpanId during(const LedgerEntry& idle) {
    const Spans& spans = timeline_.spans;
    if (idle.span != kNoSpan && spans.cause[idle.span] != kNoSpan) last_ = spans.track[spans.cause[idle.span]];
    for (const std::optional<TrackId> thread : {last_, main_}) {
      if (const SpanId found = thread ? activity_during(timeline_, *thread, idle.window) : kNoSpan; found != kNoSpan)
        return found;
    }
    return kNoSpan;
  }

  // The user's own range around an operator says more than the operator does, unless it holds much else.
  SpanId range_during(const LedgerEntry& idle) {
    const Spans& spans = timeline_.spans;
    const SpanId inner = during(idle);
    for (SpanId id = inner; id != kNoSpan && spans.duration[id] <= 4 * spans.duration[inner]; id = spans.parent[id]) {
      if (spans.role[id] == SpanRole::kUserRange) return id;
    }
    return inner;
  }

 private:
  const Timeline& timeline_;
  std::optional<TrackId> main_, last_;
};

// Idle time by what the host was in.
class IdleCases {
 public:
  explicit IdleCases(const RuleContext& run) : run_(run) {}

  void add(std::string_view name, Interval window) {
    windows_.push_back(window);
    Case& one = cases_[name];
    one = {one.count + 1, one.time + window.length(), std::max(one.longest, window.length())};
    total_ += window.length();
  }

  Nanos total() const { return run_.per_device(total_); }
  Change change() const { return {.host_time = IntervalSet(windows_)}; }

  Table table() const {
    Table table{.columns = {{"name", Unit::kSymbol, "The host was in", kSpanName},
                            {"gaps", Unit::kCount, "Gaps", kAdditive},
                            {"time_ns", Unit::kNanos, "Idle", kAdditive},
                            {"max_ns", Unit::kNanos, "Longest"}}};
    for (const auto& [name, one] : cases_) table.add_row({name, one.count, one.time, one.longest});
    table.sort({descending("time_ns")});
    return table;
  }

  // "preprocess", or "preprocess and 2 others".
  std::string names() const {
    const std::string first = first_case(table());
    return cases_.size() == 1 ? first : fmt::format("{} and {}", first, counted(std::ssize(cases_) - 1, "other"));
  }

 private:
  struct Case {
    int64_t count = 0;
    Nanos time = 0;
    Nanos longest = 0;
  };

  const RuleContext& run_;
  std::map<std::string_view, Case> cases_;
  std::vector<Interval> windows_;
  Nanos total_ = 0;
};

Verdict check_slow_code(const RuleContext& run, const Limits& limits) {
  if (!shows_launches(run)) return not_checked(kNoLaunches);
  ActivityFinder finder(run.timeline());
  IdleCases cases(run);
  for (const LedgerEntry& idle : run.idle_where([](const LedgerEntry& one) { return one.is_in_pause; })) {
    const SpanId span = finder.range_during(idle);
    if (span != kNoSpan && run.profile().class_of(span).work != HostWork::kGarbageCollection)
      cases.add(run.profile().name_of(span), idle.window);
  }
  if (cases.total() == 0 || run.share_of_step(cases.total()) < limits["share"]) return {};
  return {
      {run.predicted({.title = fmt::format("The device waits {} while the host is in {}",
                                           run.time_a_step(cases.total()), cases.names()),
                      .advice = "Take that work out of the step: do it ahead in a loader's worker or another thread, "
                                "on the device, or less often."},
                     cases.change(), cases.total())},
      cases.table()};
}

Verdict check_pauses(const RuleContext& run, const Limits& limits) {
  if (!shows_launches(run)) return not_checked(kNoLaunches);
  ActivityFinder finder(run.timeline());
  std::vector<Interval> calls, pauses;
  std::vector<LedgerEntry> unexplained = run.idle_where([](const LedgerEntry& one) { return one.is_in_pause; });
  std::erase_if(unexplained, [&](const LedgerEntry& idle) { return finder.during(idle) != kNoSpan; });
  if (unexplained.empty()) return {};
  run.for_each_host_span([&](SpanId id) {
    if (run.spans().kind[id] == SpanKind::kRuntime) calls.push_back(run.spans().interval(id));
  });
  const IntervalSet calling(std::move(calls));
  Verdict verdict{.evidence = {.columns = {{"start_ns", Unit::kNanos, "Start"},
                                           {"time_ns", Unit::kNanos, "Time", kAdditive | kStretch}}}};
  Nanos total = 0, longest = 0;
  for (const LedgerEntry& idle : unexplained) {
    if (calling.clipped(idle.window).length() >= limits["runtime_share"] * idle.window.length()) continue;
    verdict.evidence.add_row({idle.window.start - run.timeline().extent.start, idle.window.length()});
    pauses.push_back(idle.window);
    total += idle.window.length();
    longest = std::max(longest, idle.window.length());
  }
  total = run.per_device(total);
  if (total == 0 || (longest <= limits.time("pause_ms") && run.share_of_step(total) < limits["share"])) return {};
  verdict.evidence.sort({descending("time_ns")});
  verdict.findings = {run.at_most(
      {.title = fmt::format("The host leaves the device alone for {}, in pauses that the profile does not explain",
                            run.time_a_step(total)),
       .advice =
           fmt::format("{}If it is garbage collection: {}",
                       run.sources().is_empty() ? "Record with Python stacks to see why. " : "", kCollectionAdvice)},
      {.host_time = IntervalSet(std::move(pauses))}, total)};
  return verdict;
}

Verdict check_blocking_calls(const RuleContext& run, const Limits& limits) {
  ActivityFinder finder(run.timeline());
  IdleCases cases(run);
  Nanos copying = 0;
  std::vector<Interval> allocations;  // They have a rule of their own.
  for (const SpanId id : run.host_spans(allocates)) allocations.push_back(run.spans().interval(id));
  const IntervalSet allocating(std::move(allocations));
  for (const LedgerEntry& idle :
       run.idle_where([](const LedgerEntry& one) { return one.cause == IdleCause::kBlockingCall; })) {
    const SpanId call = finder.during(idle);
    if (call == kNoSpan || 2 * allocating.clipped(idle.window).length() > idle.window.length()) continue;
    cases.add(run.profile().name_of(call), idle.window);
    if (run.profile().class_of(call).work == HostWork::kCopy) copying += idle.window.length();
  }
  if (cases.total() == 0 || run.share_of_step(cases.total()) < limits["share"]) return {};
  const Table table = cases.table();
  const std::string_view advice = 2 * run.per_device(copying) > cases.total()
                                      ? "A blocking copy stages pageable memory, and waits for every stream. Pin the "
                                        "memory, and copy with non_blocking=True."
                                      : "The time is spent inside the driver. A first call may be loading code, so "
                                        "record after a warm-up; otherwise "
                                        "look for another thread or process that holds the device.";
  return {{run.at_most({.title = fmt::format("The device waits {} while the host is blocked in {}",
                                             run.time_a_step(cases.total()), cases.names()),
                        .advice = std::string(advice)},
                       cases.change(), cases.total())},
          table};
}

std::vector<TimedStep> steps_left_out(const RuleContext& run, StepState state) {
  std::vector<TimedStep> steps = run.selected().steps();
  const bool all_count = run.selected().counted_steps().size() == steps.size();
  std::erase_if(steps, [&](const TimedStep& step) { return all_count || step.state != state; });
  return steps;
}

Verdict check_start_up(const RuleContext& run, const Limits& limits) {
  Nanos total = run.per_device(run.times().idle[IdleCause::kStartUp]);
  const std::vector<TimedStep> warm_up = steps_left_out(run, StepState::kWarmUp);
  const Ledger ledger = make_ledger(run.profile(), warm_up);
  for (const DeviceLedger& device : ledger.devices)
    total += run.per_device(device.times(periods_of(warm_up)).idle[IdleCause::kStartUp]);
  if (total == 0 || total < limits["share"] * run.step_time()) return {};
  Finding finding{
      .title = fmt::format("Start-up idles the device for {}: code is loaded, compiled or tuned on its first use",
                           run.time_text(total)),
      .advice =
          fmt::format("It is paid once, so it tells nothing about a long run. Record after a warm-up{}.",
                      run.traits().is_pytorch ? ", with opscope.profile or schedule(wait=1, warmup=3, active=5)" : "")};
  // Among several steps it is no cost of each.
  if (run.selected().steps().size() > 1) {
    finding.evidence = {{"loss_ns", total}};
    return {{std::move(finding)}};
  }
  const IntervalSet start_up = run.idle_time([](const LedgerEntry& one) { return one.cause == IdleCause::kStartUp; });
  finding = run.predicted(std::move(finding), {.host_time = start_up}, total);
  finding.saving_is_total = true;
  return {{std::move(finding)}};
}

// The part of a stalled step that grew most, and by how much.
struct Growth {
  std::string what;
  Nanos time = 0;
  bool is_own = true;  // Not a wait for another rank.
};

Growth growth_in(const RuleContext& run, const TimedStep& step) {
  const Ledger ledger = make_ledger(run.profile(), {step});
  LedgerTimes times;
  LedgerEntry longest;
  for (const DeviceLedger& device : ledger.devices) times += device.times(step.period);
  const auto more = [&](Nanos own, Nanos usual) { return run.per_device(own) - run.per_step(run.per_device(usual)); };
  const LedgerTimes& usual = run.times();
  std::vector<Growth> parts = {
      {"compute", more(times.compute, usual.compute)},
      {"communication, which includes waiting for other ranks", more(times.exposed_comm, usual.exposed_comm), false},
      {"copies", more(times.exposed_memory, usual.exposed_memory)}};
  IdleTime idle;
  for (size_t cause = 0; cause < kIdleCauseCount; ++cause)
    idle.by_cause[cause] = more(times.idle.by_cause[cause], usual.idle.by_cause[cause]);
  for (const DeviceLedger& device : ledger.devices) {
    device.for_each(periods_of({step}), [&](const LedgerEntry& one) {
      if (one.use == Use::kIdle && one.cause == idle.main_cause() && one.window.length() > longest.window.length())
        longest = one;
    });
  }
  const SpanId activity = ActivityFinder(run.timeline()).range_during(longest);
  parts.push_back({activity != kNoSpan
                       ? fmt::format("idle time while the host is in {}", run.profile().name_of(activity))
                       : fmt::format("idle time ({})", lower(cause_label(idle.main_cause()))),
                   idle.total()});
  return std::ranges::max(parts, {}, &Growth::time);
}

Verdict check_stall(const RuleContext& run, const Limits& /*limits*/) {
  const std::vector<TimedStep> stalls = steps_left_out(run, StepState::kStall);
  if (stalls.empty())
    return run.scope().all_steps().size() < 3 ? not_checked("It takes three steps to tell.") : Verdict();
  const TimedStep& step = stalls.front();
  const Growth growth = growth_in(run, step);
  const Nanos excess = step.period.length() - run.step_time();
  return {
      .findings = {{.title = fmt::format("Step {} stalls once, for {}{}", *step.number, run.time_text(excess),
                                         2 * growth.time > excess ? ", mostly as " + growth.what : ""),
                    .advice = "It is left out of the mean and of every saving. If it comes back every so many steps, "
                              "as a checkpoint does, record enough steps to see it twice; `--step` analyses it alone.",
                    .evidence = {{"step", step.number}, {"time_ns", step.period.length()}, {"loss_ns", excess}}}},
      .weight = growth.is_own ? growth.time : 0};
}

}  // namespace

std::vector<Rule> stall_rules() {
  return {
      {.id = "host.slow-code",
       .trigger = "The device waits for {share} of a step during long stretches of the host's own work",
       .needs = {Facet::kDeviceWork},
       .thresholds = {{"share", 0.05}},
       .covered_by = "serving.eager-steps",
       .check = check_slow_code,
       .is_priced_on_every_rank = true},
      {.id = "host.unexplained-pause",
       .trigger =
           "The device waits over {pause_ms} at once, or for {share} of a step, for a host that shows nothing and "
           "spends under {runtime_share} of it in the runtime",
       .needs = {Facet::kDeviceWork, Facet::kOperators},
       .thresholds = {{"pause_ms", 200}, {"share", 0.05}, {"runtime_share", 0.01}},
       .covered_by = "host.garbage-collection",
       .check = check_pauses,
       .is_priced_on_every_rank = true},
      {.id = "host.blocking-call",
       .trigger = "The device waits for {share} of a step while the host is stuck in a copy or another runtime call",
       .needs = {Facet::kDeviceWork, Facet::kRuntimeCalls},
       .thresholds = {{"share", 0.05}},
       .check = check_blocking_calls,
       .is_priced_on_every_rank = true},
      {.id = "host.start-up",
       .trigger = "Loading, compiling or tuning code idles the device for {share} of a step",
       .needs = {Facet::kDeviceWork, Facet::kRuntimeCalls},
       .thresholds = {{"share", 0.05}},
       .covered_by = "host.recompilation",
       .check = check_start_up},
      {.id = "step.stall",
       .trigger = "One step takes far longer than all the others",
       .needs = {Facet::kTimeline},
       .check = check_stall},
  };
}

}  // namespace opscope
