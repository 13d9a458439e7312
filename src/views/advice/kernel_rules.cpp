#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/collectives/digest.h"
#include "analysis/cost/calls.h"
#include "analysis/scope/attribution.h"
#include "base/text.h"
#include "base/units.h"
#include "catalog/devices.h"
#include "model/operands.h"
#include "views/advice/cases.h"
#include "views/advice/rules.h"
#include "views/common/tally.h"
#include "views/tenstorrent/dispatch_findings.h"

namespace opscope {
namespace {

// The kernels of matrix multiplications and convolutions, by the name and shapes of their operator.
std::vector<KernelGroup> multiplications(const RuleContext& run, bool with_convolutions) {
  const Spans& spans = run.spans();
  std::map<std::pair<StringId, StringId>, KernelGroup> groups;
  for (const SpanId id : run.device_work()) {
    const Family family = run.profile().class_of(id).family;
    if (family != Family::kMatmul && (family != Family::kConvolution || !with_convolutions)) continue;
    const SpanId owner = owner_of(run.timeline(), id);
    if (owner == kNoSpan) continue;
    const Details& details = run.timeline().details_of(owner);
    KernelGroup& group =
        groups
            .try_emplace({spans.name[owner], details.input_shapes}, KernelGroup{run.profile().name_of(owner), &details})
            .first->second;
    group.calls.push_back(id);
    group.time += spans.duration[id];
  }
  std::vector<KernelGroup> all;
  all.reserve(groups.size());
  for (auto& group : groups) all.push_back(std::move(group.second));
  std::ranges::stable_sort(all, std::greater<>(), &KernelGroup::time);
  return all;
}

// Only the types that this device has.
std::string faster_types_advice(const RuleContext& run) {
  const auto has = [&](std::string_view type) { return run.peaks() && run.peaks()->flops_per_second(type); };
  const bool allows_tf32 = has("tf32") && run.traits().is_pytorch && run.profile().hardware.platform == "CUDA";
  return fmt::format("Use mixed precision with {}{}.", has("bfloat16") ? "bfloat16" : "float16",
                     allows_tf32 ? ", or allow TF32 with torch.set_float32_matmul_precision(\"high\")" : "");
}

Verdict check_wide_types(const RuleContext& run, const Limits& limits) {
  const std::optional<DevicePeaks>& peaks = run.peaks();
  const std::optional<double> fast = peaks ? peaks->flops_per_second("float16") : std::nullopt;
  if (!fast) return not_checked("The device's peaks are not known.");
  std::vector<SpanId> calls;
  Change change;
  double saved = 0;
  bool knows_types = false, has_products = false;
  for (const Computation& one : run.computations()) {
    const SpanClass& work = run.profile().class_of(one.span);
    if (work.family != Family::kMatmul && work.family != Family::kConvolution) continue;
    has_products = true;
    knows_types |= !work.data_type.empty();
    const std::optional<double> rate = peaks->flops_per_second(work.data_type);
    // Those off the matrix unit have a rule of their own.
    if ((work.data_type != "float32" && work.data_type != "tf32" && work.data_type != "float64") || !rate ||
        *rate >= *fast || !run.profile().uses_matrix_unit(one.span).value_or(true))
      continue;
    // Between the gain of a product bound by arithmetic and that of one bound by memory, which is half the bytes.
    const double left = std::sqrt(*rate / *fast * 0.5);
    calls.push_back(one.span);
    change.spans.push_back({one.span, left});
    saved += run.spans().duration[one.span] * (1 - left);
  }
  if (has_products && !knows_types)
    return not_checked("The profile does not say in which types matrices are multiplied.");
  const Nanos loss = run.per_device(std::llround(saved));
  if (loss == 0 || run.share_of_step(loss) < limits["share"]) return {};
  return verdict_on(run, calls,
                    run.at_most({.title = fmt::format("Matrices are multiplied in 32 bits or more for {}, on a device "
                                                      "that is faster in 16",
                                                      run.time_a_step(run.per_device(run.time_of(calls)))),
                                 .advice = fmt::format("Use mixed precision with {}.",
                                                       peaks->flops_per_second("bfloat16") ? "bfloat16" : "float16")},
                                change, loss));
}

Verdict check_tensor_cores(const RuleContext& run, const Limits& limits) {
  const auto tells_unit = [&](SpanId id) { return run.profile().class_of(id).multiplies; };
  const auto is_matrix_work = [&](SpanId id) { return is_matrix_family(run.profile().class_of(id).family); };
  if (std::ranges::none_of(run.device_work(), tells_unit) &&
      (!shows_framework(run) || std::ranges::any_of(run.device_work(), is_matrix_work)))
    return not_checked("The kernels' names do not say which unit multiplies.");
  KernelCases cases(run);
  for (KernelGroup& group : multiplications(run, true)) {
    // Helpers that reorder or reduce are no multiplication, wherever they run.
    std::erase_if(group.calls,
                  [&](SpanId id) { return !tells_unit(id) || run.profile().uses_matrix_unit(id).value_or(true); });
    group.time = run.time_of(group.calls);
    if (!group.calls.empty()) cases.add(group, run.text(group.details->input_types));
  }
  if (cases.calls.empty() || run.share_of_step(run.time_of(cases.calls)) < limits["share"]) return {};
  cases.table.sort({descending("time_ns")});
  return {{run.guessed({.title = fmt::format("Matrix work runs off the tensor cores for {}",
                                             run.time_a_step(run.time_of(cases.calls))),
                        .advice = faster_types_advice(run) + " For convolutions, also use channels_last."},
                       Change::of(cases.calls, 1 / std::max(limits["best_speed_up"], 1.0)))},
          cases.table};
}

Verdict check_alignment(const RuleContext& run, const Limits& limits) {
  if (run.profile().operator_calls) return not_checked("This device pads matrices to whole tiles.");
  const auto alignment = std::max<int64_t>(std::llround(limits["bytes"]), 1);
  KernelCases cases(run);
  for (const KernelGroup& group : multiplications(run, false)) {
    for (const Operand& input : run.timeline().operands_of(*group.details).inputs) {
      if (input.shape.size() < 2 || !input.type || input.type->bytes > 2 || input.shape.back() < alignment ||
          input.shape.back() % alignment * input.type->bytes % alignment == 0)
        continue;
      cases.add(group, fmt::format("a last axis of {}", input.shape.back()));
      break;
    }
  }
  if (cases.calls.empty()) return {};
  return {{run.guessed({.title = fmt::format("Matrix multiplies with badly aligned sizes take {}",
                                             run.time_a_step(run.time_of(cases.calls))),
                        .advice = "Pad those sizes, such as a vocabulary, to a multiple of 8, or better 64."},
                       Change::of(cases.calls, 1 / std::max(limits["best_speed_up"], 1.0)))},
          cases.table};
}

Verdict check_roofline(const RuleContext& run, const Limits& limits) {
  if (run.profile().has(Facet::kDispatches)) return not_checked("The rules `matmul.*` judge this device's rates.");
  const std::optional<DevicePeaks>& peaks = run.peaks();
  if (!peaks || !peaks->bytes_per_second)
    return {.missing_input = "The device's peaks are not known; `opscope roofline` takes them as options."};
  const TimedCalls& timed = run.timed_calls();
  std::map<size_t, std::pair<Tally, double>> slow;
  absl::flat_hash_map<SpanId, double> fractions;
  const double share_of_peak = limits["share_of_peak"];
  const Nanos shortest = limits.time("call_us");
  for (const TimedCall& call : timed.calls) {
    if (!call.workload || !call.device || call.time < shortest) continue;
    const Workload& workload = timed.workloads[*call.workload];
    // Without its peak, work that is bound by arithmetic would look slow.
    if (workload.kind != WorkKind::kElementwise && !peaks->flops_per_second(workload.type)) continue;
    const double least = 1e9 * std::max(workload.cost.flops / peaks->flops_per_second(workload.type).value_or(HUGE_VAL),
                                        workload.cost.bytes / *peaks->bytes_per_second);
    if (!(least < share_of_peak * call.time)) continue;
    slow[*call.workload].first.add(call.time);
    slow[*call.workload].second += least;
    fractions[call.span] = least / call.time;
  }
  if (slow.empty()) return {};
  Change change;
  for (const SpanId id : run.device_work()) {
    SpanId call = id;
    if (!fractions.contains(id)) call = run.spans().cause[id];
    while (call != kNoSpan && !fractions.contains(call)) call = run.spans().parent[call];
    if (call != kNoSpan) change.spans.push_back({id, fractions[call]});
  }
  Table cases = KernelCases(run).table;
  for (const auto& [index, sum] : slow)
    cases.add_row({timed.workloads[index].name, timed.workloads[index].shapes, sum.first.count, sum.first.total,
                   "of its roofline", percent_of(sum.second, sum.first.total)});
  cases.sort({descending("time_ns")});
  return {{run.guessed({.title = fmt::format("Far below the roofline: {}, above all {}",
                                             counted(std::ssize(cases.rows), "workload"), first_case(cases)),
                        .advice = "Check their memory layout and types, and try a larger batch or another algorithm. "
                                  "`opscope roofline` has the figures."},
                       change)},
          cases};
}

Verdict check_frequency(const RuleContext& run, const Limits& limits) {
  const Counter* clock = clock_counter(run.profile());
  const std::vector<Device>& devices = run.profile().hardware.devices;
  if (clock == nullptr) return {.missing_input = "The profile has no samples of the cores' clock."};
  const double rated =
      !devices.empty() && devices.front().clock_mhz ? *devices.front().clock_mhz : std::ranges::max(clock->value);
  KernelCases cases(run);
  Change change;
  for (const KernelGroup& group : run.kernel_groups()) {
    double share = 0;
    for (const SpanId id : group.calls)
      share += lowest_during(*clock, run.spans().interval(id)) / rated / group.calls.size();
    if (!(share > 0 && 1 - share >= limits["shortfall"])) continue;
    cases.add(group, "below the rated clock", 100 * (1 - share));
    for (const SpanId id : group.calls) change.spans.push_back({id, share});
  }
  if (cases.calls.empty()) return {};
  return {{run.guessed({.title = fmt::format("Kernels run below the rated {:.0f} MHz", rated),
                        .advice = "Check the chip's temperature and power limit."},
                       change)},
          cases.table};
}

Verdict check_dispatches(const RuleContext& run, std::string_view rule_start) {
  std::vector<const OperatorCall*> dispatches = ordered_calls(*run.profile().operator_calls);
  std::erase_if(dispatches,
                [&](const OperatorCall* one) { return one->span != kNoSpan && !run.scope().contains(one->span); });
  Verdict verdict;
  for (Finding& finding : dispatch_findings(run.profile(), figures_of(run.profile(), dispatches, {}))) {
    if (!finding.rule.starts_with(rule_start)) continue;
    verdict.findings.push_back(run.guessed(finding, finding.saving.value_or(0)));
    verdict.findings.back().saving_is_guess = rule_start == "matmul.";  // The others' times were measured.
  }
  return verdict;
}

}  // namespace

std::vector<Rule> kernel_rules() {
  return {
      {.id = "kernel.off-tensor-cores",
       .trigger =
           "Multiplications off the tensor cores take {share} of a step; priced at {best_speed_up} times as fast",
       .needs = {Facet::kDeviceWork, Facet::kOperators},
       .thresholds = {{"share", 0.05}, {"best_speed_up", 8}},
       .check = check_tensor_cores},
      {.id = "kernel.wide-type",
       .trigger =
           "Multiplying in 16 bits, in place of float32 or TF32 on the matrix unit, would spare {share} of a step",
       .needs = {Facet::kDeviceWork},
       .thresholds = {{"share", 0.05}},
       .check = check_wide_types,
       .is_priced_on_every_rank = true},
      {.id = "kernel.misaligned-matmul",
       .trigger =
           "A row of a 16- or 8-bit matrix is no multiple of {bytes} bytes; priced at {best_speed_up} times as fast",
       .needs = {Facet::kDeviceWork, Facet::kShapes},
       .thresholds = {{"bytes", 16}, {"best_speed_up", 4}},
       .check = check_alignment},
      {.id = "kernel.below-roofline",
       .trigger = "A call of {call_us} reaches under {share_of_peak} of its roofline",
       .needs = {Facet::kDeviceWork, Facet::kShapes},
       .thresholds = {{"call_us", 50}, {"share_of_peak", 0.15}},
       .check = check_roofline},
      {.id = "device.low-frequency",
       .trigger = "A kernel runs {shortfall} below the rated clock",
       .platform = kAscend,
       .needs = {Facet::kDeviceWork},
       .thresholds = {{"shortfall", 0.05}},
       .check = check_frequency},
      {.id = "dispatch.host-fallback",
       .trigger = "An operation runs on the host",
       .platform = kTenstorrent,
       .needs = {Facet::kDispatches},
       .check = [](const RuleContext& run, const Limits&) { return check_dispatches(run, "dispatch.host-fallback"); }},
      {.id = "dispatch.gaps",
       .trigger = "The device waits over 6.5 µs before an operation",
       .platform = kTenstorrent,
       .needs = {Facet::kDispatches},
       .check = [](const RuleContext& run, const Limits&) { return check_dispatches(run, "dispatch.gaps"); }},
      {.id = "matmul",
       .trigger = "`opscope perf` has advice on a matmul; each kind is a finding `matmul.*`",
       .platform = kTenstorrent,
       .needs = {Facet::kDispatches},
       .check = [](const RuleContext& run, const Limits&) { return check_dispatches(run, "matmul."); }},
  };
}

}  // namespace opscope
