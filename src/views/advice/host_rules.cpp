#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "views/advice/cases.h"
#include "views/advice/rules.h"

namespace opscope {
namespace {

Verdict check_collections(const RuleContext& run, const Limits& limits) {
  std::vector<SpanId> pauses;
  const auto collects = [](const SpanClass& one) { return one.work == HostWork::kGarbageCollection; };
  if (std::ranges::none_of(run.timeline().classes, collects))
    return not_checked(
        "The profile records no garbage collections. They show with record_python_gc_info in PyTorch, and "
        "gc_detect_threshold on Ascend.");
  for (const SpanId id : run.spans().all()) {
    if (run.spans().duration[id] >= limits.time("pause_us") && collects(run.profile().class_of(id)) &&
        run.scope().contains(id))
      pauses.push_back(id);
  }
  if (pauses.empty()) return {};
  const Finding finding{
      .title = fmt::format("Garbage collection pauses the host for {}", run.time_a_step(run.time_of(pauses))),
      .advice = std::string(kCollectionAdvice)};
  // It stops every thread, wherever it is drawn.
  std::vector<Interval> windows;
  windows.reserve(pauses.size());
  for (const SpanId id : pauses) windows.push_back(run.spans().interval(id));
  return verdict_on(run, pauses,
                    run.predicted(finding, {.host_time = IntervalSet(std::move(windows))}, run.time_of(pauses)));
}

Verdict check_recompilation(const RuleContext& run, const Limits& limits) {
  std::vector<SpanId> each_call =
      run.host_spans([](const SpanClass& one) { return one.work == HostWork::kOperatorCompilation; });
  if (static_cast<double>(each_call.size()) >= limits["operator_calls"]) {
    return verdict_on(run, each_call,
                      run.at_most({.title = fmt::format("Operators are compiled as they run, {}",
                                                        run.count_a_step(std::ssize(each_call), "time")),
                                   .advice = "Call torch_npu.npu.set_compile_mode(jit_compile=False), and set "
                                             "torch_npu.npu.config.allow_internal_format = False."},
                                  Change::of(each_call, 0), run.time_of(each_call)));
  }
  std::vector<SpanId> compiles =
      run.host_spans([](const SpanClass& one) { return one.work == HostWork::kCompilation; });
  // The first step is bound to compile.
  const std::vector<TimedStep>& steps = run.scope().all_steps();
  std::erase_if(compiles, [&](SpanId id) { return steps.empty() || run.spans().start[id] < steps.front().host.end; });
  if (compiles.empty()) return shows_framework(run) ? Verdict() : not_checked(kNoFramework);
  return verdict_on(
      run, compiles,
      run.predicted({.title = fmt::format("Code is compiled after the first step, for {}",
                                          run.time_a_step(run.time_of(compiles))),
                     .advice = fmt::format(
                         "{}Pad inputs to a few shapes, or mark the changing axis as dynamic.",
                         run.traits().is_pytorch ? "Run with TORCH_LOGS=recompiles to see which guard fails. " : "")},
                    Change::of(compiles, 0), run.time_of(compiles)));
}

Verdict check_sync_batch_norm(const RuleContext& run, const Limits& limits) {
  if (!shows_framework(run)) return not_checked(kNoFramework);
  std::vector<SpanId> calls = run.host_spans([](const SpanClass& one) { return one.op == kSyncBatchNormOp; });
  std::erase_if(calls, [&](SpanId id) { return run.spans().cause[id] != kNoSpan; });  // Backward passes
  if (calls.empty() || static_cast<double>(calls.size()) < limits["calls"]) return {};
  Change change;
  for (const SpanId id : calls) change.operators.push_back({id, 0});
  return verdict_on(
      run, calls,
      run.guessed(
          {.title = fmt::format("SyncBatchNorm makes the ranks meet {}", run.count_a_step(std::ssize(calls), "time")),
           .advice = "Use plain batch norm, unless each rank's batch is too small for its statistics."},
          change));
}

Verdict check_allocator_calls(const RuleContext& run, const Limits& limits) {
  std::vector<SpanId> calls = run.host_spans(allocates);
  if (calls.empty()) return {};
  // A library's first call of cudaFree only sets it up.
  const IntervalSet start_up = run.idle_time([](const LedgerEntry& one) { return one.cause == IdleCause::kStartUp; });
  std::erase_if(calls, [&](SpanId id) {
    return 2 * start_up.clipped(run.spans().interval(id)).length() > run.spans().duration[id];
  });
  if (calls.empty() || run.time_of(calls) < limits.time("total_ms")) return {};
  const bool is_expandable =
      std::ranges::any_of(calls, [&](SpanId id) { return run.profile().class_of(id).work == HostWork::kMapping; });
  return verdict_on(
      run, calls,
      run.predicted({.title = fmt::format("Taking memory from the driver and giving it back takes {}",
                                          run.time_a_step(run.time_of(calls))),
                     .advice = fmt::format(
                         "The allocator's cache is not enough. {} calls of empty_cache, or use a smaller batch.",
                         is_expandable || !run.traits().is_pytorch ? "Drop" : "Set expandable_segments:True, drop")},
                    Change::of(calls, 0), run.time_of(calls)));
}

Verdict check_profiler_overhead(const RuleContext& run, const Limits& limits) {
  if (!shows_framework(run)) return not_checked(kNoFramework);
  int64_t events = 0;
  for (const SpanRange range : run.host_ranges()) events += std::ssize(range);
  for (const SpanRange frames : run.timeline().spans_on(TrackKind::kFrames)) {
    const auto first = run.spans().start.begin() + frames.first, last = first + frames.size();
    for (const TimedStep& step : run.scope().steps_or_whole())
      events += std::lower_bound(first, last, step.host.end) - std::lower_bound(first, last, step.host.start);
  }
  const Nanos cost = events * limits.time("event_us");
  const Nanos starved =
      run.per_device(run.times().idle[IdleCause::kHostLate] + run.times().idle[IdleCause::kLaunchLatency]);
  const bool host_matters = run.device_work().empty() || run.share_of_step(starved) > 0.01;
  if (!host_matters || run.share_of_step(cost) < limits["share"]) return {};
  return {{{.title = fmt::format("The profiler may itself take {} of the step, so host times are overstated",
                                 human_percent(100 * std::min(run.share_of_step(cost), 1.0))),
            .advice = fmt::format(
                "It records {}. Before trusting a saving on the host, {}", run.count_a_step(events, "host event"),
                !run.profile().has(Facet::kStacks) ? "time the step without the profiler."
                : run.traits().is_pytorch
                    ? "record again with with_stack=False, record_shapes=False and profile_memory=False."
                    : "record again without stacks, shapes and memory."),
            .evidence = {{"events", events}}}}};
}

Verdict check_lost_records(const RuleContext& run, const Limits& limits) {
  const Nanos unknown = run.per_device(run.times().idle[IdleCause::kLostRecords]);
  if (unknown == 0 || run.share_of_step(unknown) < limits["share"]) return {};
  return {{{.title = fmt::format("What the device did is unknown for {}: launches have no recorded work",
                                 run.time_a_step(unknown)),
            .advice = "The profiler dropped those records, so that time is not judged. Record fewer steps, or give the "
                      "profiler a larger buffer.",
            .evidence = {{"unknown_ns", run.per_step(unknown)}}}}};
}

}  // namespace

std::vector<Rule> host_rules() {
  return {
      {.id = "host.garbage-collection",
       .trigger = "A recorded collection takes {pause_us}",
       .needs = {Facet::kTimeline},
       .thresholds = {{"pause_us", 1000}},
       .check = check_collections},

      {.id = "host.recompilation",
       .trigger = "Code is compiled after the first step, or {operator_calls} operators are compiled as they run",
       .needs = {Facet::kTimeline},
       .thresholds = {{"operator_calls", 20}},
       .check = check_recompilation},
      {.id = "host.sync-batch-norm",
       .trigger = "SyncBatchNorm is called {calls} times",
       .needs = {Facet::kOperators},
       .thresholds = {{"calls", 20}},
       .check = check_sync_batch_norm},
      {.id = "memory.allocator-calls",
       .trigger = "The driver's allocations and releases take {total_ms}",
       .needs = {Facet::kRuntimeCalls},
       .thresholds = {{"total_ms", 10}},
       .check = check_allocator_calls},
      {.id = "profiler.overhead",
       .trigger = "At an assumed {event_us} for each host event, recording takes {share} of a step",
       .needs = {Facet::kTimeline},
       .thresholds = {{"event_us", 1}, {"share", 0.1}},
       .check = check_profiler_overhead},
      {.id = "profiler.lost-records",
       .trigger = "Launches without recorded work leave {share} of a step unknown",
       .needs = {Facet::kDeviceWork, Facet::kRuntimeCalls},
       .thresholds = {{"share", 0.05}},
       .check = check_lost_records},
  };
}

}  // namespace opscope
