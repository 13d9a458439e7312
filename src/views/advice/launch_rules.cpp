#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "model/runtime_calls.h"
#include "views/advice/cases.h"
#include "views/advice/rules.h"

namespace opscope {
namespace {

Nanos time_in(const std::vector<LedgerEntry>& entries) {
  Nanos total = 0;
  for (const LedgerEntry& entry : entries) total += entry.window.length();
  return total;
}

std::vector<SpanId> launches_of(const RuleContext& run) {
  std::vector<SpanId> launches;
  for (const SpanId id : run.device_work()) {
    if (run.spans().cause[id] != kNoSpan && run.spans().kind[id] == SpanKind::kCompute)
      launches.push_back(run.spans().cause[id]);
  }
  return launches;
}

Verdict check_idle(const RuleContext& run, const Limits& limits) {
  IdleTime idle = run.times().idle;
  idle[IdleCause::kLostRecords] = 0;  // The device may well have been busy.
  const Nanos total = run.per_device(idle.total());
  if (run.profile().lacks_kernels || run.share_of_step(total) <= limits["share"]) return {};
  return {{{.title = fmt::format("The device is idle for {}, mostly as \"{}\"", run.time_a_step(total),
                                 lower(cause_label(idle.main_cause()))),
            .advice = "`opscope idle` gives each gap its cause.",
            .evidence = {{"idle_ns", run.per_step(total)}}}}};
}

std::string launch_advice(const RuleContext& run) {
  const RunTraits& traits = run.traits();
  if (run.profile().framework == "JAX")
    return "Put more of the step under one jax.jit, so that fewer programs are launched, or use a larger batch.";
  if (traits.replays_graphs) {
    return "The run replays graphs already, so this is the host's work between them. Move that into the graph, do it "
           "ahead while the device works, or use a larger batch.";
  }
  const std::string_view how = !traits.is_pytorch || !traits.is_on_gpu ? ""
                               : traits.is_compiled ? " Set the compiler's mode to \"reduce-overhead\"."
                                                    : " In PyTorch, use torch.compile with mode=\"reduce-overhead\".";
  return fmt::format("Capture the step once and replay it as a graph, or use a larger batch.{}", how);
}

std::string_view launch_blocking_variable(std::string_view platform) {
  return platform == "ROCm"                       ? "HIP_LAUNCH_BLOCKING"
         : platform == kAscend                    ? "ASCEND_LAUNCH_BLOCKING"
         : platform == "CUDA" || platform.empty() ? "CUDA_LAUNCH_BLOCKING"
                                                  : "the variable that makes launches block";
}

Verdict check_launch_bound(const RuleContext& run, const Limits& limits) {
  if (!shows_launches(run)) return not_checked(kNoLaunches);
  const auto is_starved = [](const LedgerEntry& one) {
    return (one.cause == IdleCause::kHostLate || one.cause == IdleCause::kLaunchLatency) && !one.is_in_pause &&
           !one.is_after_wait;
  };
  const Nanos starved = run.per_device(time_in(run.idle_where(is_starved)));
  if (starved == 0 || run.share_of_step(starved) < limits["share"]) return {};
  // A graph's replay does away with the launches, and with the operators around them, so the host keeps up.

  return {
      {run.at_most({.title = fmt::format("The device waits {} for the host to launch work", run.time_a_step(starved)),
                    .advice = launch_advice(run),
                    .evidence = {{"starved_ns", run.per_step(starved)}}},
                   {.host_time = run.idle_time(is_starved)}, starved)}};
}

Verdict check_tiny_kernels(const RuleContext& run, const Limits& limits) {
  std::vector<SpanId> tiny;
  int64_t kernels = 0;
  const Nanos shortest = limits.time("kernel_us");
  for (const KernelGroup& group : run.kernel_groups()) {
    kernels += std::ssize(group.calls);
    std::ranges::copy_if(group.calls, std::back_inserter(tiny),
                         [&](SpanId id) { return run.spans().duration[id] < shortest; });
  }
  if (tiny.empty() || static_cast<double>(tiny.size()) < std::max(limits["calls"], limits["share"] * kernels))
    return {};
  Change change = Change::of(tiny, 0);
  for (const SpanId id : tiny) {
    if (run.spans().cause[id] != kNoSpan) change.spans.push_back({run.spans().cause[id], 0});
  }
  return verdict_on(
      run, tiny,
      run.guessed({.title = fmt::format("{} of kernels take under {}", human_percent(100.0 * tiny.size() / kernels),
                                        run.time_text(shortest)),
                   .advice = "Fuse them into fewer kernels." + run.traits().how_to_fuse()},
                  change));
}

// The calls that wait for the device, each with whether a launch came just before it.
std::vector<std::pair<SpanId, bool>> blocking_calls_of(const RuleContext& run) {
  std::vector<std::pair<SpanId, bool>> calls;
  bool after_launch = false;
  for (const SpanId id : run.host_spans(
           [](const SpanClass& call) { return waits_for_device(call.role) || call.work == HostWork::kLaunch; })) {
    const bool blocks = waits_for_device(run.profile().class_of(id).role);
    if (blocks && run.spans().kind[id] == SpanKind::kRuntime) calls.emplace_back(id, after_launch);
    after_launch = !blocks;
  }
  return calls;
}

Verdict check_blocking_launch(const RuleContext& run, const Limits& limits) {
  constexpr Nanos kLongKernel = 50'000;
  std::vector<SpanId> calls;
  for (const auto& [id, after_launch] : blocking_calls_of(run)) {
    if (after_launch) calls.push_back(id);
  }
  double launches = launches_of(run).size();
  // CUDA waits within the launch itself, which shows only where the kernel is the longer of the two.
  if (static_cast<double>(calls.size()) <= limits["share"] * launches) {
    calls.clear();
    launches = 0;
    for (const SpanId id : run.device_work()) {
      const SpanId launch = run.spans().cause[id];
      if (launch == kNoSpan || run.spans().kind[id] != SpanKind::kCompute ||
          run.spans().kind[launch] != SpanKind::kRuntime || run.spans().duration[id] < kLongKernel)
        continue;
      ++launches;
      if (run.spans().end(id) <= run.spans().end(launch)) calls.push_back(launch);
    }
  }
  if (launches < limits["launches"] || static_cast<double>(calls.size()) <= limits["share"] * launches) return {};
  return verdict_on(
      run, calls,
      run.predicted({.title = "The host waits for the device after nearly every launch",
                     .advice = fmt::format("Unset {}.", launch_blocking_variable(run.profile().hardware.platform))},
                    {.unblocked = calls}, run.per_device(run.times().idle.total())));
}

Verdict check_synchronisation(const RuleContext& run, const Limits& limits) {
  // Without the wait, the first work after it would have been queued already.
  const Nanos lost = run.per_device(time_in(run.idle_where([](const LedgerEntry& one) {
    return one.cause == IdleCause::kSync || (one.cause == IdleCause::kLaunchLatency && one.is_after_wait);
  })));
  if (lost == 0 || run.share_of_step(lost) < limits["share"]) return {};
  std::vector<SpanId> calls;
  for (const auto& call : blocking_calls_of(run)) calls.push_back(call.first);
  for (const SpanId id : run.device_work()) {
    const SpanId launch = run.spans().cause[id];
    if (run.spans().kind[id] == SpanKind::kMemory && launch != kNoSpan &&
        run.spans().end(id) <= run.spans().end(launch) && !waits_for_device(run.profile().class_of(launch).role))
      calls.push_back(launch);
  }
  return verdict_on(run, calls,
                    run.predicted({.title = fmt::format("The device runs dry for {} because the host waits for it",
                                                        run.time_a_step(lost)),
                                   .advice = "Take .item(), .cpu(), nonzero and printing of tensors out of the step, "
                                             "or do them only every so many steps. The host can then run ahead."},
                                  {.unblocked = calls}, lost));
}

Verdict check_pageable_copies(const RuleContext& run, const Limits& limits) {
  std::vector<SpanId> copies;
  bool has_unknown_memory = false;
  for (const SpanId id : run.device_work()) {
    const SpanClass& copy = run.profile().class_of(id);
    if (copy.copy_path == CopyPath::kPageable) copies.push_back(id);
    has_unknown_memory |=
        copy.op == kMemcpyOp && (copy.copy_path == CopyPath::kUnstated || copy.copy_path == CopyPath::kHost);
  }
  if (copies.empty() && has_unknown_memory)
    return not_checked("The profile does not say whether copies use pinned memory.");
  if (copies.empty() || run.share_of_step(run.time_of(copies)) < limits["share"]) return {};
  Change change = Change::of(copies, 0);
  for (const SpanId id : copies) {
    if (run.spans().cause[id] != kNoSpan) change.spans.push_back({run.spans().cause[id], 0});
  }
  return verdict_on(
      run, copies,
      run.at_most(
          {.title = fmt::format("Copies from or to pageable memory take {}", run.time_a_step(run.time_of(copies))),
           .advice = "Pin that memory and copy with non_blocking=True, so that the copy overlaps with compute."},
          change, run.time_of(copies)));
}

Verdict check_repeated_copies(const RuleContext& run, const Limits& limits) {
  std::map<std::pair<StringId, int64_t>, std::vector<SpanId>> by_size;
  bool has_unknown_copies = false;
  for (const SpanId id : run.device_work()) {
    const SpanClass& copy = run.profile().class_of(id);
    const std::optional<int64_t> bytes = run.timeline().details_of(id).bytes;
    const bool crosses = crosses_to_host(copy.copy_path);
    if (crosses && bytes) by_size[{run.spans().name[id], *bytes}].push_back(id);
    has_unknown_copies |= copy.op == kMemcpyOp && (crosses ? !bytes : copy.copy_path == CopyPath::kUnstated);
  }
  if (by_size.empty() && has_unknown_copies)
    return not_checked("The profile does not give the sizes and directions of copies.");
  std::vector<SpanId> copies;
  Change change;
  for (const auto& alike : by_size) {
    if (static_cast<double>(run.per_step(std::ssize(alike.second))) < limits["calls"]) continue;
    for (const SpanId id : alike.second) {
      copies.push_back(id);
      change.spans.push_back({id, 0});
      if (run.spans().cause[id] != kNoSpan) change.spans.push_back({run.spans().cause[id], 0});
    }
  }
  if (copies.empty()) return {};
  return verdict_on(
      run, copies,
      run.guessed({.title = fmt::format("Copies of the same size cross between host and device {}",
                                        run.count_a_step(std::ssize(copies), "time")),
                   .advice = "Create constants on the device once, and gather small values into one copy."},
                  change));
}

}  // namespace

std::vector<Rule> launch_rules() {
  const std::vector<Facet> needs = {Facet::kDeviceWork}, with_calls = {Facet::kDeviceWork, Facet::kRuntimeCalls};
  return {
      {.id = "device.idle",
       .trigger = "The device is idle for over {share} of a step",
       .needs = needs,
       .thresholds = {{"share", 0.1}},
       .covered_by = "host.synchronization host.slow-code",
       .check = check_idle,
       .saves_no_time = true},
      {.id = "host.launch-bound",
       .trigger = "The device waits for launches for {share} of a step",
       .needs = needs,
       .thresholds = {{"share", 0.1}},
       .covered_by = "dispatch.gaps serving.eager-steps",
       .check = check_launch_bound,
       .is_priced_on_every_rank = true},
      {.id = "kernel.tiny",
       .trigger = "At least {calls} kernels, and {share} of all, take under {kernel_us}",
       .needs = needs,
       .thresholds = {{"calls", 100}, {"share", 0.3}, {"kernel_us", 5}},
       .covered_by = "host.launch-bound serving.eager-steps serving.unfused-norms",
       .check = check_tiny_kernels},
      {.id = "host.blocking-launch",
       .trigger = "Of {launches} or more launches, over {share} wait for the device",
       .needs = with_calls,
       .thresholds = {{"launches", 10}, {"share", 0.5}},
       .check = check_blocking_launch},
      {.id = "host.synchronization",
       .trigger = "Waits of the host leave the device idle for {share} of a step",
       .needs = with_calls,
       .thresholds = {{"share", 0.01}},
       .covered_by = "host.blocking-launch",
       .check = check_synchronisation,
       .is_priced_on_every_rank = true},
      {.id = "copy.pageable",
       .trigger = "Copies of pageable memory take {share} of a step",
       .needs = with_calls,
       .thresholds = {{"share", 0.01}},
       .check = check_pageable_copies},
      {.id = "copy.repeated",
       .trigger = "One size is copied between host and device {calls} times a step",
       .needs = with_calls,
       .thresholds = {{"calls", 20}},
       .check = check_repeated_copies},
  };
}

}  // namespace opscope
