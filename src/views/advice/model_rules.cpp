// Rules about how the model is written.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/time/stages.h"
#include "base/units.h"
#include "views/advice/blame.h"
#include "views/advice/cases.h"
#include "views/advice/loops.h"
#include "views/advice/rules.h"

namespace opscope {
namespace {

bool is_memory_bound(const SpanClass& work) {
  return work.family == Family::kElementwise || work.op == "softmax" || work.op == "sum" || work.op == "mean" ||
         work.op == "reduction" || work.op == "cast" || work.op == "copy" || work.op == "concat";
}

// What a call reads and writes, if its shapes were recorded.
std::optional<double> moved_bytes(const RuleContext& run, const Computation& one) {
  if (one.call == kNoSpan) return std::nullopt;
  double read = 0, largest = 0;
  for (const Operand& input : run.timeline().operands_of(run.timeline().details_of(one.call)).inputs) {
    if (input.shape.empty() || !input.type) continue;
    read += input.stored_elements() * input.type->bytes;
    largest = std::max(largest, element_count(input.shape) * input.type->bytes);
  }
  const SpanClass& work = run.profile().class_of(one.span);
  const bool writes_as_much = work.family != Family::kReduction || work.op == "softmax";
  if (largest == 0) return std::nullopt;
  // A copy's destination is among its inputs already.
  return read + (writes_as_much && work.family != Family::kCopy ? largest : 0);
}

// A fused kernel moves as much as the chain's largest call does now. Without shapes, time stands for bytes.
double share_left_after_fusing(const RuleContext& run, std::span<const Computation> chain) {
  double bytes = 0, most_bytes = 0, time = 0, longest = 0;
  bool has_shapes = true;
  for (const Computation& one : chain) {
    const std::optional<double> moved = moved_bytes(run, one);
    has_shapes &= moved.has_value();
    bytes += moved.value_or(0);
    most_bytes = std::max(most_bytes, moved.value_or(0));
    time += run.spans().duration[one.span];
    longest = std::max<double>(longest, run.spans().duration[one.span]);
  }
  return has_shapes ? most_bytes / bytes : time > 0 ? longest / time : 1;
}

// Whether data goes to or from the host between two kernels of a stream. No kernel can be fused across that.
bool visits_host(const RuleContext& run, SpanId before, SpanId after) {
  for (SpanId id = before + 1; id < after && !run.computes_on_host(); ++id) {
    if (crosses_to_host(run.profile().class_of(id).copy_path)) return true;
  }
  return false;
}

Verdict check_chains(const RuleContext& run, const Limits& limits) {
  constexpr Nanos kLongestView = 20'000, kLongestGap = 100'000;
  if (run.computations().empty() || run.profile().operator_calls)
    return not_checked("The profile does not show kernels that the framework launches one by one.");
  const Spans& spans = run.spans();
  const IntervalSet loading = marked_time(run.timeline(), Stage::kDataLoader),
                    elsewhere = loading.united(marked_time(run.timeline(), Stage::kOptimizer));
  Change change;
  std::vector<SpanId> fused;
  std::vector<Computation> chain;
  double saved = 0;
  const auto end_chain = [&] {
    if (static_cast<double>(chain.size()) >= limits["calls"]) {
      const double left = share_left_after_fusing(run, chain);
      for (const Computation& one : chain) {
        change.spans.push_back({one.span, left});
        fused.push_back(one.span);
        saved += spans.duration[one.span] * (1 - left);
      }
    }
    chain.clear();
  };
  for (const Computation& one : run.computations()) {
    const SpanClass& work = run.profile().class_of(one.span);
    if (run.computes_on_host() && !is_matrix_family(work.family) && spans.duration[one.span] < kLongestView) continue;
    const bool fits = is_memory_bound(work) && work.work != HostWork::kCompiledCode &&
                      !elsewhere.contains(run.scope().anchor(one.span));
    if (const SpanId last = chain.empty() ? kNoSpan : chain.back().span; last != kNoSpan) {
      // On the host, a long gap is an operator that the catalog does not know.
      const bool is_far =
          run.computes_on_host() && spans.start[one.span] - spans.end(last) > kLongestGap + spans.duration[last];
      if (!fits || is_far || spans.track[last] != spans.track[one.span] || visits_host(run, last, one.span))
        end_chain();
    }
    if (fits) chain.push_back(one);
  }
  end_chain();
  const Nanos loss = run.per_device(std::llround(saved));
  if (loss == 0 || run.share_of_step(loss) < limits["share"]) return {};
  return verdict_on(
      run, fused,
      run.at_most({.title = fmt::format("Chains of element-wise {} that each pass over memory take {}",
                                        run.computes_on_host() ? "operators" : "kernels",
                                        run.time_a_step(run.per_device(run.time_of(fused)))),
                   .advice = "Call one operator that does the whole chain, such as a built-in activation or norm, or "
                             "fuse them, so that the values in between never reach memory." +
                             run.traits().how_to_fuse()},
                  change, loss));
}

const Shape& first_shape(const RuleContext& run, SpanId call) {
  return run.timeline().operands_of(run.timeline().details_of(call)).input(0).shape;
}

// The operators between the two matmuls of each attention that is written out: scale, mask, softmax and dropout.
std::vector<SpanId> operators_within_attention(const RuleContext& run) {
  constexpr size_t kLongestAttention = 16;
  std::vector<SpanId> found, since_matmul;
  bool follows_matmul = false;
  SpanId softmax = kNoSpan;
  for (const SpanId id : run.host_spans([](const SpanClass& one) { return !one.op.empty(); })) {
    const SpanClass& op = run.profile().class_of(id);
    if (run.spans().kind[id] != SpanKind::kOperator || run.spans().cause[id] != kNoSpan) continue;
    if (op.family == Family::kMatmul) {
      // The weights of attention are the left side of the next product; those of a router or a classifier are not.
      const auto last_size = [&](SpanId call) {
        return first_shape(run, call).empty() ? 0 : first_shape(run, call).back();
      };
      if (softmax != kNoSpan && (last_size(id) == 0 || last_size(softmax) == last_size(id)))
        found.insert(found.end(), since_matmul.begin(), since_matmul.end());
      follows_matmul = true;
    } else if (follows_matmul && since_matmul.size() < kLongestAttention &&
               (op.op == "softmax" || op.family == Family::kElementwise || op.family == Family::kCopy)) {
      since_matmul.push_back(id);
      if (op.op == "softmax") softmax = id;
      continue;
    } else {
      follows_matmul = false;
    }
    since_matmul.clear();
    softmax = kNoSpan;
  }
  return found;
}

Verdict check_unfused_attention(const RuleContext& run, const Limits& limits) {
  if (!shows_framework(run)) return not_checked(kNoFramework);
  std::vector<SpanId> operators = operators_within_attention(run);
  if (operators.empty()) return {};
  const std::vector<SpanId> backward = backward_of(run, operators);
  operators.insert(operators.end(), backward.begin(), backward.end());
  const Nanos time = run.per_device(computing_time(run, operators));
  if (time == 0 || run.share_of_step(time) < limits["share"]) return {};
  Change change;
  for (const SpanId id : operators) change.operators.push_back({id, 0});
  return verdict_on(
      run, operators,
      run.at_most({.title = fmt::format("Attention is written out by hand, and the passes over its scores take {}",
                                        run.time_a_step(time)),
                   .advice = run.traits().is_pytorch && run.profile().hardware.platform != kAscend
                                 ? "Call torch.nn.functional.scaled_dot_product_attention, which never stores the "
                                   "scores. For nn.MultiheadAttention, pass need_weights=False."
                                 : "Call the framework's fused attention, which never stores the scores."},
                  change, time));
}

// One batched call does the arithmetic of all iterations, and the rest of the work of one.
std::optional<Finding> loop_finding(const RuleContext& run, const std::vector<OperatorLoop>& loops,
                                    const Limits& limits, std::vector<SpanId>& cases) {
  std::vector<Interval> windows;
  int64_t iterations = 0;
  for (const OperatorLoop& loop : loops) {
    windows.push_back(loop.window);
    iterations += loop.iterations;
  }
  const IntervalSet looping(std::move(windows));
  // A backward pass takes about twice as long as its forward.
  if (4 * run.share_of_step(looping.length()) < limits["share"]) return std::nullopt;
  // Its time is then that of the waits, which have a rule of their own.
  if (4 * looping.intersected(waiting_time(run)).length() > looping.length()) return std::nullopt;
  std::vector<SpanId> operators = operators_in(run, looping);
  const std::vector<SpanId> backward = backward_of(run, operators);
  const int64_t issued = std::ssize(operators);
  operators.insert(operators.end(), backward.begin(), backward.end());
  const std::vector<SpanId> work = work_launched_by(run, operators);
  const Nanos computing = run.time_of(run.computes_on_host() ? operators : work);
  if (operators.empty() || computing / std::ssize(operators) > limits.time("operator_us")) return std::nullopt;

  std::vector<Interval> host = looping.intervals(), kept;
  for (const SpanId id : backward) host.push_back(run.spans().interval(id));
  const IntervalSet on_host(std::move(host));
  const double left = 1.0 * loops.size() / iterations;
  for (const Interval window : on_host.intervals())
    kept.push_back({window.start, window.start + std::llround(left * window.length())});
  for (const Computation& one : run.computes_on_host() ? run.computations() : std::vector<Computation>()) {
    const Interval window = run.spans().interval(one.span);
    // About half of a small product's time is arithmetic.
    if (is_matrix_family(run.profile().class_of(one.span).family))
      kept.push_back({window.start, window.start + window.length() / 2});
  }
  Change change{.host_time = on_host.without(IntervalSet(std::move(kept)))};
  Nanos loss = change.host_time.length();
  for (const SpanId id : work) {
    constexpr Nanos kEmptyKernel = 2000;
    const Nanos time = run.spans().duration[id], saved = std::llround(std::min(time, kEmptyKernel) * (1 - left));
    if (time > 0) change.spans.push_back({id, 1 - 1.0 * saved / time});
    loss += saved;
  }
  const Finding finding =
      run.at_most(in_source({.title = fmt::format("A Python loop of {} issues {}",
                                                  counted(rounded_mean(iterations, std::ssize(loops)), "round"),
                                                  run.count_a_step(issued, "small operator")),
                             .advice = "If its rounds are independent, replace it by one call on the whole tensor: "
                                       "make the loop's index an axis, as with a "
                                       "batched matmul over heads or samples.",
                             .evidence = {{"operators", run.per_step(issued)}}},
                            run.sources()[loops.front().place].text()),
                  change, loss);
  if (!(finding.saving >= limits["share"] * run.step_time())) return std::nullopt;
  cases.insert(cases.end(), operators.begin(), operators.end());
  return finding;
}

Verdict check_loops(const RuleContext& run, const Limits& limits) {
  constexpr size_t kMostTried = 4;
  if (run.timeline().spans_on(TrackKind::kFrames).empty())
    return not_checked("The profile does not record Python calls.");
  std::map<PlaceId, std::vector<OperatorLoop>> by_place;
  for (const OperatorLoop& loop : find_loops(run, std::llround(limits["rounds"]))) by_place[loop.place].push_back(loop);
  std::vector<std::pair<Nanos, PlaceId>> longest;
  for (const auto& [place, loops] : by_place) {
    longest.emplace_back(0, place);
    for (const OperatorLoop& loop : loops) longest.back().first += loop.window.length();
  }
  std::ranges::sort(longest, std::greater<>());
  longest.resize(std::min(longest.size(), kMostTried));
  Verdict verdict;
  std::vector<SpanId> cases;
  for (const auto& one : longest) {
    if (std::optional<Finding> finding = loop_finding(run, by_place[one.second], limits, cases))
      verdict.findings.push_back(std::move(*finding));
  }
  verdict.evidence = cases_by_name(run, cases);
  return verdict;
}

Verdict check_optimizer(const RuleContext& run, const Limits& limits) {
  // Adam makes about 19 reads and writes of each parameter's size in seven calls, where one kernel makes 7.
  constexpr double kLeftOfAdam = 7.0 / 19, kLeftOfHost = 0.1;
  constexpr size_t kPassesOfAdam = 4;
  if (!shows_framework(run) || !run.traits().is_pytorch || run.profile().hardware.platform == kAscend)
    return not_checked("It takes PyTorch's operators, on a CPU or a GPU.");
  const IntervalSet optimizing = run.host_time_of(Stage::kOptimizer);
  const std::vector<SpanId> operators = operators_in(run, optimizing);
  std::set<StringId> passes;
  int64_t updates = 0;
  for (const SpanId id : operators) {
    const SpanClass& op = run.profile().class_of(id);
    if (op.family == Family::kOptimizer || op.work == HostWork::kCompiledCode) return {};
    // Other optimizers, such as those that factorise, have no fused form.
    if (is_matrix_family(op.family)) return {};
    if (op.family != Family::kElementwise || op.op == "fill") continue;
    passes.insert(run.spans().name[id]);
    ++updates;
  }
  if (passes.size() < 2 && run.per_step(updates) < limits["calls"]) return {};

  const double left = passes.size() >= kPassesOfAdam ? kLeftOfAdam : passes.size() > 1 ? 5.0 / 8 : 1;
  const std::vector<SpanId> computing = run.computes_on_host() ? operators : work_launched_by(run, operators);
  Change change = Change::of(computing, left);
  std::vector<Interval> kept;
  for (const Interval window : optimizing.intervals())
    kept.push_back({window.start, window.start + std::llround(kLeftOfHost * window.length())});
  for (const SpanId id : run.computes_on_host() ? operators : std::vector<SpanId>())
    kept.push_back(run.spans().interval(id));
  // An optimizer that updates lists of tensors spends its host time on gathering them, as a fused one does.
  if (run.per_step(updates) >= limits["calls"]) change.host_time = optimizing.without(IntervalSet(std::move(kept)));
  const Nanos loss = change.host_time.length() + run.per_device(std::llround(run.time_of(computing) * (1 - left)));
  if (run.share_of_step(loss) < limits["share"]) return {};
  const Finding finding = run.at_most(
      {.title = fmt::format("The optimizer is not fused: it makes {} and takes {}", run.count_a_step(updates, "call"),
                            run.time_a_step(std::max(optimizing.length(), run.per_device(run.time_of(computing))))),
       .advice = "Pass fused=True to Adam, AdamW or SGD, so that one kernel updates all parameters."},
      change, loss);
  return finding.saving >= limits["share"] * run.step_time() ? verdict_on(run, operators, finding) : Verdict();
}

}  // namespace

std::vector<Rule> model_rules() {
  return {
      {.id = "host.small-operators",
       .trigger = "A loop of {rounds} rounds or more, whose operators compute for under {operator_us} each, costs "
                  "{share} of a step",
       .needs = {Facet::kOperators, Facet::kStacks},
       .thresholds = {{"rounds", 4}, {"operator_us", 300}, {"share", 0.05}},
       .check = check_loops,
       .is_priced_on_every_rank = true},
      {.id = "kernel.unfused-attention",
       .trigger = "The operators between the two matmuls of attention take {share} of a step",
       .needs = {Facet::kOperators},
       .thresholds = {{"share", 0.03}},
       .check = check_unfused_attention,
       .is_priced_on_every_rank = true},
      {.id = "kernel.unfused-chain",
       .trigger = "Fusing each {calls} or more memory-bound calls in a row would spare {share} of a step",
       .needs = {Facet::kTimeline},
       .thresholds = {{"calls", 3}, {"share", 0.05}},
       .check = check_chains,
       .is_priced_on_every_rank = true},
      {.id = "optimizer.not-fused",
       .trigger = "The optimizer passes over each parameter several times, or makes {calls} updates, at a cost of "
                  "{share} of a step",
       .needs = {Facet::kOperators},
       .thresholds = {{"calls", 20}, {"share", 0.05}},
       .check = check_optimizer,
       .is_priced_on_every_rank = true},
  };
}

}  // namespace opscope
