#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/units.h"
#include "model/graph.h"
#include "views/advice/cases.h"
#include "views/advice/rules.h"
#include "views/graph/npu.h"

namespace opscope {
namespace {

constexpr std::string_view kQualcomm = "Qualcomm", kEdge = "Edge";
constexpr std::string_view kNoDominantPath =
    "It takes the NPU's own operators and their start times. Record an optrace, or open its QHAS summary.";

// Some of a profile's costs, by operator. Their weight is their part of the dominant path, or else their work.
class CostCases {
 public:
  // `key` chooses between the profiler's own sums, where single calls are not recorded.
  template <typename Test>
  CostCases(const RuleContext& run, StringId OperatorCall::*key, Test passes) : run_(run) {
    const OperatorCalls& costs = *run.profile().operator_calls;
    for (const OperatorCall& cost : costs_listed_by(costs, key)) {
      if (cost.span != kNoSpan && !run.scope().contains(cost.span)) continue;
      const int64_t weight = cost.dominant.value_or(cost.work()),
                    bytes = cost.traffic ? cost.traffic->dram_read + cost.traffic->dram_write : 0;
      whole_ += weight;
      is_timed_ = cost.span != kNoSpan && (cost.dominant || costs.order == CallOrder::kInTurn);
      if (!passes(cost)) continue;
      Sum& sum = sums_[cost.op == StringId::kEmpty ? cost.kernel : cost.op];
      sum = {cost.op_type, sum.weight + weight, sum.bytes + bytes};
      weight_ += weight;
      bytes_ += bytes;
    }
    // The profiler's sums may be cut short.
    if (!is_timed_ && has_dominant_path(costs, key)) whole_ = std::max(whole_, costs.busy.value_or(0));
  }

  double share() const { return whole_ > 0 ? static_cast<double>(weight_) / static_cast<double>(whole_) : 0; }
  int64_t bytes() const { return bytes_; }
  int64_t count() const { return std::ssize(sums_); }

  Table table() const {
    Table cases{.columns = {{"name", Unit::kText, "Operator"},
                            {"type", Unit::kText, "Type"},
                            {"share", Unit::kPercent, "Share", kAdditive},
                            {"dram_bytes", Unit::kBytes, "DRAM traffic", kAdditive}}};
    for (const auto& [name, sum] : sums_) {
      cases.add_row({run_.text(name), text_or_null(run_.text(sum.type)), percent_of(sum.weight, whole_),
                     sum.bytes > 0 ? Value(sum.bytes) : Value()});
    }
    cases.sort({descending("share"), descending("dram_bytes")});
    return cases;
  }

  // Only a share of elapsed time is a saving; one of summed work is not.
  Finding priced(Finding finding, double share_of_all, bool is_measured) const {
    finding.evidence.emplace_back("percent", 100 * share_of_all);
    if (!is_timed_) return finding;
    const Profile& profile = run_.profile();
    const double per_unit = profile.operator_calls->in_cycles && !profile.counts_cycles && profile.clock_mhz
                                ? 1000 / *profile.clock_mhz
                                : 1;
    finding = run_.guessed(std::move(finding), std::llround(share_of_all * static_cast<double>(whole_) * per_unit));
    finding.saving_is_guess = !is_measured;
    return finding;
  }

 private:
  struct Sum {
    StringId type{};
    int64_t weight = 0;
    int64_t bytes = 0;
  };

  const RuleContext& run_;
  std::map<StringId, Sum> sums_;
  int64_t weight_ = 0;
  int64_t whole_ = 0;
  int64_t bytes_ = 0;
  bool is_timed_ = false;
};

CostCases costs_in_role(const RuleContext& run, CostRole role) {
  return {run, &OperatorCall::kernel, [role](const OperatorCall& cost) { return cost.role == role; }};
}

// Waits for transfers are put down to spills in proportion to the bytes moved.
Verdict check_spills(const RuleContext& run, const Limits& limits) {
  if (!has_dominant_path(*run.profile().operator_calls, &OperatorCall::kernel)) return not_checked(kNoDominantPath);
  const CostCases spills = costs_in_role(run, CostRole::kSpill),
                  moved(run, &OperatorCall::kernel,
                        [](const OperatorCall&cost) { return cost.role != CostRole::kConversion; });
  const double of_bytes = moved.bytes() > 0 ? 1.0 * spills.bytes() / moved.bytes() : 0;
  const double share = spills.share() + of_bytes * costs_in_role(run, CostRole::kTransferWait).share();
  if (spills.count() == 0 || share < limits["share"]) return {};
  Table cases = spills.table();
  cases.sort({descending("dram_bytes"), descending("share")});
  const std::string bytes = spills.bytes() > 0 ? ": " + human_bytes(spills.bytes()) + " go to DRAM and back" : "";
  return {
      {spills.priced({.title = fmt::format("Tensors do not fit VTCM{}, which takes {} of the time", bytes,
                                           human_percent(100 * share)),
                      .advice = fmt::format("Compile for all of the chip's VTCM (vtcm_mb), or make the tensors around "
                                            "{} smaller: 8-bit activations, a smaller batch, or the input in tiles.",
                                            first_case(cases)),
                      .evidence = {{"spilled_bytes", spills.bytes()}}},
                     share, true)},
      cases};
}

// A summary's list of kernels may be cut short, and then the operators of a log beside it show more.
Verdict check_conversions(const RuleContext& run, const Limits& limits) {
  const auto key = costs_in_role(run, CostRole::kConversion).count() > 0 ? &OperatorCall::kernel : &OperatorCall::op;
  const CostCases conversions(run, key, [](const OperatorCall& cost) { return cost.role == CostRole::kConversion; });
  if (conversions.count() == 0 || conversions.share() < limits["share"]) return {};
  const Table cases = conversions.table();
  const bool is_path = has_dominant_path(*run.profile().operator_calls, key);
  return {
      {conversions.priced(
          {.title = fmt::format("Changing layouts and types takes {} of the {}, most of it in {}",
                                human_percent(100 * conversions.share()), is_path ? "time" : "work", first_case(cases)),
           .advice = "Give the model channels-last inputs and outputs in its quantised type, and take out transposes "
                     "and changes of scale between operators. Some copying in and out always remains."},
          conversions.share(), false)},
      cases};
}

Verdict check_dominant_path(const RuleContext& run, const Limits& limits) {
  const OperatorCalls& costs = *run.profile().operator_calls;
  if (costs.calls.empty() || !costs.calls.front().dominant) return not_checked(kNoDominantPath);
  const CostCases vector_work(run, &OperatorCall::op, [](const OperatorCall& cost) {
    return cost.role == CostRole::kCompute && !cost.uses_matrix_unit && cost.dominant > 0;
  });
  if (vector_work.count() == 0 || vector_work.share() < limits["share"]) return {};
  const Table cases = vector_work.table();
  return {
      {vector_work.priced(
          {.title = fmt::format("For {} of the time the matrix unit waits for other operators, most of all for {}",
                                human_percent(100 * vector_work.share()), first_case(cases)),
           .advice = "These set the latency, however few their FLOPs. Use activations that fuse into the convolution "
                     "before them, as ReLU does, fold scales into weights, and try 8-bit activations there."},
          vector_work.share(), false)},
      cases};
}

constexpr std::string_view kFallbackAdvice =
    "Replace or decompose them so that the backend takes them; its log says why it refused each. Those between two "
    "partitions also cost a round trip.";

// The NPU's profile does not see the CPU, so the model must tell.
Verdict check_model_fallbacks(const RuleContext& run, const Limits& /*limits*/) {
  if (!run.profile().graph) {
    return not_checked(
        "The NPU's profile does not show the CPU. Open it with a .pte or ONNX model that leaves operators there, or "
        "record an ETDump.");
  }
  std::map<std::string_view, int64_t> counts;
  int64_t total = 0;
  for (const GraphNode& node : run.profile().graph->nodes) {
    if (node.role != NodeRole::kFallback) continue;
    ++counts[node.op];
    ++total;
  }
  if (total == 0) return {};
  Table cases{.columns = {{"type", Unit::kText, "Operator"}, {"nodes", Unit::kCount, "Nodes", kAdditive}}};
  for (const auto& [type, count] : counts) cases.add_row({type, count});
  cases.sort({descending("nodes")});
  return {{{.title = fmt::format("The model leaves {} on the CPU, such as {}", counted(total, "operator"),
                                 first_case(cases)),
            .advice = fmt::format("{} This profile lacks their time; an ETDump or ONNX Runtime's profile has it.",
                                  kFallbackAdvice)}},
          cases};
}

Verdict check_measured_fallbacks(const RuleContext& run, const Limits& limits) {
  const CostCases fallbacks = costs_in_role(run, CostRole::kFallback),
                  copies = costs_in_role(run, CostRole::kConversion);
  if (fallbacks.count() == 0 || fallbacks.share() + copies.share() < limits["share"]) return {};
  const Table cases = fallbacks.table();
  const std::string copying =
      copies.count() > 0 ? fmt::format(", and copies to and from it {}", human_percent(100 * copies.share())) : "";
  return {{fallbacks.priced(
              {.title = fmt::format("The CPU runs {} that the backend did not take, for {} of the time{}; most in {}",
                                    counted(fallbacks.count(), "operator"), human_percent(100 * fallbacks.share()),
                                    copying, first_case(cases)),
               .advice = std::string(kFallbackAdvice),
               .evidence = {{"operators", fallbacks.count()}}},
              fallbacks.share() + copies.share(), true)},
          cases};
}

}  // namespace

std::vector<Rule> npu_rules() {
  const auto rule = [](std::string_view id, std::string_view trigger, std::string_view platform,
                       std::vector<Threshold> thresholds, decltype(Rule::check) check) {
    return Rule{.id = id,
                .trigger = trigger,
                .platform = platform,
                .needs = {Facet::kUnitCosts},
                .thresholds = std::move(thresholds),
                .check = check};
  };
  return {rule("npu.spills", "Moving tensors out of VTCM and back takes {share} of the dominant path", kQualcomm,
               {{"share", 0.02}}, check_spills),
          rule("npu.conversions", "Changes of layout, type or scale take {share} of the dominant path or the work",
               kQualcomm, {{"share", 0.05}}, check_conversions),
          rule("npu.dominant-path", "Operators off the matrix unit take {share} of the dominant path", kQualcomm,
               {{"share", 0.3}}, check_dominant_path),
          rule("npu.cpu-fallback", "The model beside the profile leaves operators on the CPU", kQualcomm, {},
               check_model_fallbacks),
          rule("runtime.cpu-fallback",
               "Operators that ExecuTorch or ONNX Runtime left on the CPU, with their copies, take {share} of the time",
               kEdge, {{"share", 0.01}}, check_measured_fallbacks)};
}

}  // namespace opscope
