#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/numbers.h"
#include "base/text.h"
#include "catalog/cost_rules.h"
#include "model/operands.h"
#include "views/advice/cases.h"
#include "views/advice/pipe_metrics.h"
#include "views/advice/rules.h"

namespace opscope {
namespace {

constexpr std::string_view kNoCounters =
    "The profile has no pipe counters. Record with profiler_level=Level1 and aic_metrics=PipeUtilization.";

CoreKind core_of(const RuleContext& run, const KernelGroup& group) {
  return run.profile().class_of(group.calls.front()).core;
}

Verdict check_dynamic_shapes(const RuleContext& run, const Limits& /*limits*/) {
  const auto has_state = [&](bool state) {
    return std::ranges::any_of(
        run.kernel_groups(), [&](const KernelGroup& group) { return group.details->kernel.has_static_shape == state; });
  };
  if (has_state(true)) return {};
  if (!has_state(false)) return not_checked("The profile does not say which kernels have static shapes.");
  return {{{.title = "Every kernel has dynamic shapes",
            .advice = "That is usual in eager mode. It costs time only if operators are also compiled as they run: see "
                      "host.recompilation.",
            .is_minor = true}}};
}

Verdict check_ai_cpu(const RuleContext& run, const Limits& limits) {
  KernelCases cases(run);
  for (const KernelGroup& group : run.kernel_groups()) {
    const auto is_long = [&](SpanId id) { return run.spans().duration[id] >= limits.time("kernel_us"); };
    if (core_of(run, group) == CoreKind::kCpu && std::ranges::any_of(group.calls, is_long))
      cases.add(group, run.text(group.details->input_types));
  }
  if (cases.calls.empty()) return {};
  return {{run.guessed({.title = fmt::format("Kernels on the AI CPU take {}, above all {}",
                                             run.time_a_step(run.time_of(cases.calls)), first_case(cases.table)),
                        .advice = "Convert doubles and other types that the cores lack, and rewrite index, index_put "
                                  "and nonzero with masks."},
                       Change::of(cases.calls, 0))},
          cases.table};
}

// Kernels, each with the share of its time that it could lose.
class Headroom {
 public:
  explicit Headroom(const RuleContext& run) : run_(run), cases_(run) {}

  void add(const KernelGroup& group, std::string_view remark, std::optional<double> share = std::nullopt) {
    cases_.add(group, remark, share ? std::optional(100 * *share) : std::nullopt);
    for (const SpanId id : group.calls) change_.spans.push_back({id, 1 - share.value_or(0)});
  }

  // `pipes` are each pipe's name, its use, and the use at which it bounds the kernel.
  void judge(const KernelGroup& group, std::initializer_list<std::tuple<std::string_view, double, double>> pipes) {
    double gap = 0;
    for (const auto& [name, use, full] : pipes) {
      if (use >= full) return add(group, fmt::format("bound by {}", name));
      gap = std::max(gap, full - use);
    }
    add(group, "headroom", gap);
  }

  Verdict verdict(std::string_view what, std::string advice) const {
    if (cases_.calls.empty()) return {};
    return {{run_.guessed(
                {.title = fmt::format("{}, above all {}", what, first_case(cases_.table)), .advice = std::move(advice)},
                change_)},
            cases_.table};
  }

 private:
  const RuleContext& run_;
  KernelCases cases_;
  Change change_;
};

Verdict check_no_bound(const RuleContext& run, const Limits& limits) {
  const PipeMetrics metrics(run.profile());
  if (!metrics.are_recorded()) return not_checked(kNoCounters);
  Headroom cases(run);
  for (const KernelGroup& group : run.kernel_groups()) {
    double busiest = 0;
    for (const std::string_view pipe :
         {"aiv_vec", "aic_mac", "aic_scalar", "aiv_scalar", "aic_mte1", "aic_mte2", "aiv_mte2", "aiv_mte3"}) {
      busiest = std::max(busiest, metrics.mean(group, fmt::format("{}_ratio", pipe)));
    }
    const bool is_long = group.time > limits.time("kernel_us") * std::ssize(group.calls);
    if (is_long && busiest > 0 && busiest <= limits["pipe_share"])
      cases.add(group, "headroom", limits["pipe_share"] - busiest);
  }
  return cases.verdict("No pipe is full in some kernels", "Tune them with AOE.");
}

Verdict check_block_count(const RuleContext& run, const Limits& /*limits*/) {
  const std::vector<Device>& devices = run.profile().hardware.devices;
  if (devices.empty() || !(devices.front().cores > 0))
    return {
        .missing_input =
            "The profile does not say how many cores the chip has. Open the whole folder, with device_*/info.json."};
  const int64_t cubes = *devices.front().cores,
                vectors = devices.front().vector_cores > 0 ? *devices.front().vector_cores : cubes;
  Headroom cases(run);
  for (const KernelGroup& group : run.kernel_groups()) {
    const std::string_view grid = run.text(group.details->kernel.grid);
    const CoreKind core = core_of(run, group);
    const int64_t blocks = grid.size() > 2 ? parse_integer(grid.substr(1, grid.size() - 2)).value_or(0) : 0,
                  cores = core == CoreKind::kMatrix ? cubes : vectors;
    const std::optional<int64_t> mixed = group.details->kernel.vector_blocks;
    if (blocks <= 0 || core == CoreKind::kCpu || blocks % cores == 0 ||
        (core == CoreKind::kMostlyMatrix && mixed > 0 && *mixed % vectors == 0))
      continue;
    cases.add(group, fmt::format("{} blocks on {} cores", blocks, cores),
              1.0 * (cores - blocks % cores) / (blocks + cores - blocks % cores));
  }
  return cases.verdict("Some kernels leave cores idle in their last round",
                       "Tune them with AOE, or choose sizes that split evenly over the cores.");
}

bool is_product(const SpanClass& kernel) { return kernel.family == Family::kMatmul || kernel.op == kGroupedMatmulOp; }

Verdict check_cubes(const RuleContext& run, const Limits& limits) {
  constexpr int64_t kFriendlyAxis = 256;
  const PipeMetrics metrics(run.profile());
  if (!metrics.are_recorded()) return not_checked(kNoCounters);
  Headroom cases(run);
  for (const KernelGroup& group : run.kernel_groups()) {
    if (core_of(run, group) != CoreKind::kMatrix || !is_product(run.profile().class_of(group.calls.front()))) continue;
    const Operands& operands = run.timeline().operands_of(*group.details);
    double elements = 0;
    for (const std::vector<Operand>* side : {&operands.inputs, &operands.outputs}) {
      for (const Operand& operand : *side) elements += element_count(operand.shape);
    }
    if (2 * elements * group.calls.size() < limits["mebibytes"] * (1 << 20)) continue;
    const auto is_unfriendly = [&](int position) {
      const Shape& shape = operands.input(position).shape;
      return !shape.empty() &&
             (shape.size() == 4 ? shape[1] % kFriendlyAxis * (shape[2] % kFriendlyAxis) : shape.back()) %
                     kFriendlyAxis !=
                 0;
    };
    if (is_unfriendly(0) || is_unfriendly(1)) {
      cases.add(group, "the inner axis is no multiple of 256");
    } else {
      cases.judge(group, {{"mac", metrics.mean(group, "aic_mac_ratio"), limits["mac_share"]},
                          {"mte2", metrics.mean(group, "aic_mte2_ratio"), limits["mte2_share"]}});
    }
  }
  return cases.verdict("Large matmuls have headroom or an awkward shape",
                       "Pad inner axes to a multiple of 256, and tune those with headroom.");
}

Verdict check_attention(const RuleContext& run, const Limits& limits) {
  constexpr int64_t kFriendlySize = 128;
  const PipeMetrics metrics(run.profile());
  if (!metrics.are_recorded()) return not_checked(kNoCounters);
  Headroom cases(run);
  bool is_awkward = false;
  for (const KernelGroup& group : run.kernel_groups()) {
    const std::optional<OperatorRule> rule = rule_for(run.text(group.details->operator_type));
    if (!rule || rule->kind() != WorkKind::kAttention) continue;
    const bool is_backward = rule->formula == Formula::kFlashAttentionBackward;
    const Operands& operands = run.timeline().operands_of(*group.details);
    // The softmax's maxima are [batch, heads, sequence, 8]: the forward's first output, and an input of the backward.
    const auto is_maxima = [](const Operand& one) {
      return one.shape.size() == 4 && one.shape[3] == 8 && one.shape[1] > 0;
    };
    const std::vector<Operand>& side = is_backward ? operands.inputs : operands.outputs;
    const auto maxima = std::ranges::find_if(side, is_maxima);
    const Shape& query = operands.input(0).shape;
    const bool is_known = maxima != side.end() && !query.empty();
    if (is_known && ((query.size() == 3 ? query[2] / maxima->shape[1] : query.back()) % kFriendlySize != 0 ||
                     maxima->shape[2] % kFriendlySize != 0)) {
      cases.add(group, "the head size or sequence length is no multiple of 128");
      is_awkward = true;
    } else {
      cases.judge(group,
                  {{"mte2", metrics.mean(group, "aic_mte2_ratio"), limits["mte2_share"]},
                   {is_backward ? "fixpipe" : "vec",
                    metrics.mean(group, is_backward ? "aic_fixpipe_ratio" : "aiv_vec_ratio"), limits["vector_share"]}});
    }
  }
  return cases.verdict("Flash attention has headroom or an awkward shape",
                       is_awkward ? "Pad the head size and sequence length to a multiple of 128."
                                  : "Its shapes are not the cause. Try another input layout, or a newer CANN.");
}

Verdict check_vectors(const RuleContext& run, const Limits& limits) {
  const PipeMetrics metrics(run.profile());
  if (!metrics.are_recorded()) return not_checked(kNoCounters);
  std::map<StringId, Nanos> by_type;
  Nanos total = 0;
  for (const KernelGroup& group : run.kernel_groups()) {
    by_type[group.details->operator_type] += group.time;
    total += group.time;
  }
  Headroom cases(run);
  for (const KernelGroup& group : run.kernel_groups()) {
    const Nanos time = by_type[group.details->operator_type];
    if ((core_of(run, group) != CoreKind::kVector && core_of(run, group) != CoreKind::kMostlyVector) ||
        (time < limits["share"] * total && time < limits.time("type_ms")))
      continue;
    const double vec = metrics.mean(group, "aiv_vec_ratio"), in = metrics.mean(group, "aiv_mte2_ratio"),
                 out = metrics.mean(group, "aiv_mte3_ratio"), full = limits["pipe_share"];
    if (vec + in + out >= limits["sum_share"]) {
      cases.add(group, "bound by vec, mte2 and mte3 together");
    } else if (vec + in + out > 0) {
      cases.judge(group, {{"mte2", in, full}, {"mte3", out, full}, {"vec", vec, full}});
    }
  }
  return cases.verdict("Vector kernels have headroom or are bound by moving data",
                       "Fuse those that are bound by data, and batch the small ones.");
}

}  // namespace

std::vector<Rule> pipe_rules() {
  std::vector<Rule> rules = {
      {.id = "kernel.dynamic-shape",
       .trigger = "No kernel has static shapes",
       .check = check_dynamic_shapes,
       .saves_no_time = true},
      {.id = "kernel.ai-cpu",
       .trigger = "A kernel on the AI CPU takes {kernel_us}",
       .thresholds = {{"kernel_us", 20}},
       .check = check_ai_cpu},
      {.id = "kernel.no-bound",
       .trigger = "No pipe of a kernel of over {kernel_us} is busy for over {pipe_share}",
       .thresholds = {{"kernel_us", 20}, {"pipe_share", 0.8}},
       .covered_by = "kernel.dynamic-shape",
       .check = check_no_bound},
      {.id = "kernel.block-count",
       .trigger = "A kernel's blocks are no multiple of the cores",
       .covered_by = "kernel.dynamic-shape",
       .check = check_block_count},
      {.id = "kernel.cube",
       .trigger = "Matmuls that move {mebibytes} MiB are listed as awkward, bound (mac {mac_share}, mte2 {mte2_share}) "
                  "or with headroom",
       .thresholds = {{"mebibytes", 100}, {"mac_share", 0.8}, {"mte2_share", 0.95}},
       .check = check_cubes},
      {.id = "kernel.attention",
       .trigger = "Flash attention is listed as awkward, bound (mte2 {mte2_share}, vec or fixpipe {vector_share}) or "
                  "with headroom",
       .thresholds = {{"mte2_share", 0.8}, {"vector_share", 0.75}},
       .check = check_attention},
      {.id = "kernel.vector",
       .trigger = "Vector kernels whose type takes {share} of kernel time, or {type_ms}, are listed as bound (one pipe "
                  "{pipe_share}, all {sum_share}) or with headroom",
       .thresholds = {{"share", 0.01}, {"type_ms", 1000}, {"pipe_share", 0.7}, {"sum_share", 0.9}},
       .check = check_vectors},
  };
  for (Rule& rule : rules) {
    rule.platform = kAscend;
    rule.needs = {Facet::kDeviceWork};
  }
  return rules;
}

}  // namespace opscope
