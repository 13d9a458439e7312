#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <tuple>

#include "base/text.h"
#include "base/units.h"
#include "catalog/ascend.h"
#include "views/advice/cases.h"
#include "views/advice/pipe_metrics.h"
#include "views/advice/rules.h"

namespace opscope {
namespace {

struct SequenceSum {
  size_t first = 0;  // Where it is first seen.
  size_t length = 0;
  int64_t count = 0;
  Nanos span = 0;
  Nanos busy = 0;
  double moving = 0;
  double on_cores = 0;
  size_t free_from = 0;  // Occurrences do not overlap.
};

bool is_launch_gap(const LedgerEntry& idle) {
  return (idle.cause == IdleCause::kHostLate && !idle.is_in_pause) || idle.cause == IdleCause::kLaunchLatency ||
         idle.cause == IdleCause::kBetweenKernels || idle.cause == IdleCause::kNoLaunch;
}

// The kernels in order, with what sequences are judged by.
struct KernelStream {
  explicit KernelStream(const RuleContext& run) {
    constexpr size_t kMostKernels = 50'000;  // Sequences repeat, so a part of a long run has them all.
    const Spans& spans = run.spans();
    const PipeMetrics metrics(run.profile());
    for (const SpanId id : run.device_work()) {
      if (spans.kind[id] != SpanKind::kMemory && ids.size() < kMostKernels) ids.push_back(id);
    }
    if (ids.empty()) return;
    Nanos busy_until = spans.start[ids.front()], removed = 0;
    // Fusing closes only the gaps that launching leaves.
    const IntervalSet launching = run.idle_time(is_launch_gap, {busy_until, spans.start[ids.back()]});
    for (const SpanId id : ids) {
      const Details& details = run.timeline().details_of(id);
      const bool can_fuse = spans.kind[id] == SpanKind::kCompute && run.profile().class_of(id).core != CoreKind::kCpu;
      if (const Interval gap{busy_until, spans.start[id]}; gap.length() > 0)
        removed += gap.length() - launching.clipped(gap).length();
      busy_until = std::max(busy_until, spans.end(id));
      starts.push_back(spans.start[id] - removed);
      keys.push_back(can_fuse ? uint64_t{index_of(spans.name[id]) + 1} << 32 | index_of(details.input_shapes) : 0);
      const auto longer = [&](std::string_view a, std::string_view b) {
        return metrics.are_recorded() ? std::max(metrics.of(id, a), metrics.of(id, b)) : 0;
      };
      moving.push_back(longer("aic_mte2_time_ns", "aiv_mte2_time_ns") +
                       longer("aic_fixpipe_time_ns", "aiv_mte3_time_ns"));
      on_cores.push_back(longer("aicore_time_ns", "aiv_time_ns"));
    }
  }

  std::vector<SpanId> ids;
  std::vector<Nanos> starts;   // As if there were no other gaps.
  std::vector<uint64_t> keys;  // 0 for one that cannot be fused.
  std::vector<double> moving;
  std::vector<double> on_cores;
};

std::vector<SequenceSum> repeated_sequences(const KernelStream& kernels, const Spans& spans, const Limits& limits) {
  constexpr size_t kShortest = 3, kLongest = 10;
  const double busy_share = limits["busy_share"], moving_share = limits["moving_share"];
  absl::flat_hash_map<uint64_t, SequenceSum> sums;
  for (size_t first = 0; first < kernels.ids.size(); ++first) {
    SequenceSum one{first};
    uint64_t hash = 0;
    for (size_t at = first; at < std::min(first + kLongest, kernels.ids.size()) && kernels.keys[at] != 0; ++at) {
      hash = (std::rotl(hash, 23) ^ kernels.keys[at]) * 0x9E3779B97F4A7C15;
      one = {first,
             one.length + 1,
             1,
             kernels.starts[at] + spans.duration[kernels.ids[at]] - kernels.starts[first],
             one.busy + spans.duration[kernels.ids[at]],
             one.moving + kernels.moving[at],
             one.on_cores + kernels.on_cores[at]};
      if (one.length < kShortest || (one.busy >= busy_share * one.span && one.moving <= moving_share * one.on_cores))
        continue;
      SequenceSum& sum = sums.try_emplace(hash, SequenceSum{first, one.length}).first->second;
      if (first >= sum.free_from)
        sum = {sum.first,
               sum.length,
               sum.count + 1,
               sum.span + one.span,
               sum.busy + one.busy,
               sum.moving + one.moving,
               sum.on_cores + one.on_cores,
               at + 1};
    }
  }
  std::vector<SequenceSum> repeated;
  const double fewest = limits["repeats"];
  for (const auto& sum : sums) {
    if (sum.second.count > fewest) repeated.push_back(sum.second);
  }
  std::ranges::sort(repeated, std::greater<>(),
                    [](const SequenceSum& sum) { return std::tuple(sum.span, sum.length, sum.first); });
  return repeated;
}

Verdict check_sequences(const RuleContext& run, const Limits& limits) {
  constexpr size_t kListed = 20;
  if (run.profile().has(Facet::kUnitCosts)) return not_checked("The device runs a graph that was compiled as a whole.");
  const KernelStream kernels(run);
  if (kernels.ids.empty()) return {};
  const Spans& spans = run.spans();
  const Nanos whole = spans.end(kernels.ids.back()) - spans.start[kernels.ids.front()];
  Table cases{.columns = {{"kernels", Unit::kText, "Kernels"},
                          {"first_index", Unit::kId, "From kernel"},
                          {"length", Unit::kCount, "Length"},
                          {"calls", Unit::kCount, "Seen"},
                          {"time_ns", Unit::kNanos, "Time"},
                          {"busy_ns", Unit::kNanos, "Busy"},
                          {"bound", Unit::kText, "Bound by"}}};
  std::set<uint64_t> listed;
  Nanos most = 0;
  for (const SequenceSum& sum : repeated_sequences(kernels, spans, limits)) {
    const bool moves = sum.moving > limits["moving_share"] * sum.on_cores;
    const auto keys = std::span(kernels.keys).subspan(sum.first, sum.length);
    if ((!moves && sum.span <= limits["share"] * whole) ||
        std::ranges::all_of(keys, [&](uint64_t key) { return listed.contains(key); }))
      continue;
    listed.insert(keys.begin(), keys.end());
    std::vector<std::string> names;
    for (const SpanId id : std::span(kernels.ids).subspan(sum.first, sum.length))
      names.emplace_back(run.profile().name_of(id).substr(0, 40));
    cases.add_row(
        {join(names, ", "), sum.first, sum.length, sum.count, sum.span, sum.busy, moves ? "memory" : "the host"});
    most = std::max(most, sum.span - sum.busy / static_cast<Nanos>(sum.length));
    if (cases.rows.size() == kListed) break;
  }
  if (cases.rows.empty()) return {};
  const Nanos looked_at = spans.end(run.device_work().back()) - spans.start[kernels.ids.front()];
  return {
      {run.guessed(
          {.title = fmt::format("A run of {} kernels, bound by {}, repeats {} times", exact_text(cases.at(0, "length")),
                                exact_text(cases.at(0, "bound")), exact_text(cases.at(0, "calls"))),
           .advice = "Fuse it into one kernel, with a compiler or by hand, or remove the host's work between them."},
          std::llround(1.0 * most * looked_at / std::max<Nanos>(whole, 1)))},
      cases};
}

std::map<std::string, std::vector<SpanId>> unfused_calls(const RuleContext& run) {
  std::map<std::string, std::vector<SpanId>> found;
  const std::vector<SpanId> ids = run.host_spans_named(kTorchOperatorPrefix);
  std::vector<std::string_view> names;
  names.reserve(ids.size());
  for (const SpanId id : ids) names.push_back(run.profile().name_of(id).substr(kTorchOperatorPrefix.size()));
  for (size_t at = 0; at < ids.size();) {
    const FusedCall call = fused_call_for(std::span(names).subspan(at));
    for (const SpanId id : std::span(ids).subspan(at, call.operators)) found[std::string(call.api)].push_back(id);
    at += std::max<size_t>(call.operators, 1);
  }
  for (const SpanId id : run.host_spans([](const SpanClass& one) { return one.work == HostWork::kOptimizer; })) {
    if (const std::string fused = fused_optimizer_for(run.profile().name_of(id)); !fused.empty())
      found[fused].push_back(id);
  }
  return found;
}

Verdict check_fused_apis(const RuleContext& run, const Limits& /*limits*/) {
  Table cases{.columns = {{"api", Unit::kText, "Fused call"},
                          {"calls", Unit::kCount, "Replaces", kAdditive},
                          {"time_ns", Unit::kNanos, "Host time", kAdditive},
                          {"stack", Unit::kText, "First at", kOptional}}};
  Change change;
  for (const auto& [api, ids] : unfused_calls(run)) {
    cases.add_row(
        {api, ids.size(), run.time_of(ids), text_or_null(run.text(run.timeline().details_of(ids.front()).call_stack))});
    for (const SpanId id : ids) change.operators.push_back({id, 0});
  }
  if (cases.rows.empty()) return {};
  cases.sort({descending("time_ns")});
  return {{run.guessed({.title = fmt::format("{} could replace runs of small operators, above all {}",
                                             counted(std::ssize(cases.rows), "fused call"), first_case(cases)),
                        .advice = "Call them in place of the operators."},
                       change)},
          cases};
}

}  // namespace

std::vector<Rule> fusion_rules() {
  return {
      {.id = "kernel.fusible-sequence",
       .trigger = "3 to 10 kernels repeat over {repeats} times, and either move data for over {moving_share} of their "
                  "time, or are busy for under {busy_share} of it and span over {share} of the run",
       .needs = {Facet::kDeviceWork},
       .thresholds = {{"repeats", 5}, {"moving_share", 0.8}, {"busy_share", 0.4}, {"share", 0.01}},
       .covered_by = "host.launch-bound kernel.unfused-chain",
       .check = check_sequences},
      {.id = "host.fused-api",
       .trigger = "Operators or an optimizer match a fused call of torch_npu",
       .platform = kAscend,
       .needs = {Facet::kOperators},
       .check = check_fused_apis},
  };
}

}  // namespace opscope
