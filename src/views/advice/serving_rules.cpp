// Rules about the steps of an inference server.

#include <fmt/core.h>

#include <algorithm>

#include "base/median.h"
#include "base/units.h"
#include "views/advice/cases.h"
#include "views/advice/rules.h"

namespace opscope {
namespace {

Verdict check_eager_steps(const RuleContext& run, const Limits& limits) {
  if (!shows_launches(run)) return not_checked(kNoLaunches);
  std::vector<Interval> eager;
  Nanos time = 0, busy = 0, decoding = 0;
  for (const EngineStep& step : run.engine_steps()) {
    if (step.replays_graph) continue;
    eager.push_back(step.step.period);
    time += step.time();
    busy += step.time() - step.times.idle.total();
    decoding += step.batch.phase == ServingPhase::kDecode ? step.times.idle.total() : 0;
  }
  const auto steps = std::ssize(eager);
  const IntervalSet starved = run.idle_time([](const LedgerEntry& one) {
                                   return one.cause == IdleCause::kHostLate || one.cause == IdleCause::kLaunchLatency;
                                 })
                                  .intersected(IntervalSet(std::move(eager)));
  if (starved.empty() || run.share_of_step(starved.length()) < limits["share"]) return {};
  const bool is_decode = 2 * decoding > time - busy;
  return {{run.at_most(
      {.title =
           fmt::format("{} runs without graphs: the device has {} of work in a step of {}",
                       is_decode ? "Decoding" : "Prefill", run.time_text(busy / steps), run.time_text(time / steps)),
       .advice = is_decode
                     ? "Let the engine capture graphs: drop the option that forces eager mode or disables them, and "
                       "capture sizes up to the largest batch."
                     : "Let the engine capture piecewise graphs up to this many tokens, or put more tokens in a step.",
       .evidence = {{"steps", steps}, {"source", Value()}}},
      {.host_time = starved}, starved.length())}};
}

// After a decode step its requests are waiting, so a gap before the next is the engine's own doing.
Verdict check_host_gaps(const RuleContext& run, const Limits& limits) {
  const std::vector<EngineStep>& steps = run.engine_steps();
  std::vector<Nanos> gaps;
  for (size_t index = 1; index < steps.size(); ++index) {
    if (steps[index].gap && steps[index].batch.phase != ServingPhase::kPrefill)
      gaps.push_back(*steps[index].gap - steps[index].work_in_gap);
  }
  if (gaps.empty()) return not_checked("It takes two steps in a row, of which the second decodes.");
  const Nanos gap = lower_median(std::move(gaps));
  if (gap <= 0 || gap < limits["share"] * run.step_time()) return {};
  return {{{.title = fmt::format("The device waits {} between steps, for scheduling and sampling on the host",
                                 run.time_text(gap)),
            .advice = "That is on top of the step time. Turn on the engine's asynchronous or overlapped scheduling, so "
                      "that it prepares the next step during this one.",
            .saving = std::min(gap, run.step_time() - 1),
            .evidence = {{"loss_ns", gap}},
            .saving_is_bound = true}}};
}

Verdict check_unfused_norms(const RuleContext& run, const Limits& limits) {
  std::vector<SpanId> spared, chain;
  const auto end_chain = [&] {
    if (chain.size() > 1 &&
        std::ranges::any_of(chain, [&](SpanId id) { return run.profile().class_of(id).family == Family::kNorm; })) {
      chain.erase(std::ranges::max_element(chain, {}, [&](SpanId id) { return run.spans().duration[id]; }));
      spared.insert(spared.end(), chain.begin(), chain.end());
    }
    chain.clear();
  };
  for (const Computation& one : run.computations()) {
    const Family family = run.profile().class_of(one.span).family;
    const bool is_small = (family == Family::kNorm || family == Family::kElementwise || family == Family::kCopy) &&
                          run.spans().duration[one.span] < limits.time("kernel_us");
    if (!is_small || (!chain.empty() && run.spans().track[chain.back()] != run.spans().track[one.span])) end_chain();
    if (is_small) chain.push_back(one.span);
  }
  end_chain();
  const Nanos time = run.per_device(run.time_of(spared));
  if (time == 0 || run.share_of_step(time) < limits["share"]) return {};
  return verdict_on(run, spared,
                    run.at_most({.title = fmt::format("Small kernels next to the norms take {}", run.time_a_step(time)),
                                 .advice = "Use the engine's kernels that fuse a norm with the residual, the rotary "
                                           "embedding, quantisation or the write to the cache."},
                                Change::of(spared, 0), time));
}

Verdict check_padding(const RuleContext& run, const Limits& limits) {
  double tokens = 0, padding = 0, time = 0;
  for (const EngineStep& step : run.engine_steps()) {
    if (!step.batch.padded_to || !step.batch.tokens || *step.batch.padded_to == 0) continue;
    const double extra = *step.batch.padded_to - *step.batch.tokens;
    tokens += *step.batch.padded_to;
    padding += extra;
    // Padding has no context to attend to.
    time += std::max<Nanos>(step.times.compute - step.families[static_cast<size_t>(Family::kAttention)], 0) * extra /
            *step.batch.padded_to;
  }
  if (tokens == 0)
    return not_checked(
        "The profile does not give the graphs' sizes. Put the trace of their capture in the run's folder "
        "(or give --capture-trace).");
  if (padding < limits["share"] * tokens) return {};
  return {{run.guessed(
      {.title = fmt::format("{} of the tokens in graph replays are padding", human_percent(100 * padding / tokens)),
       .advice = "Capture graphs at more sizes near the usual batch. A step that is bound by reading "
                 "its weights gains far less than this."},
      std::llround(time))}};
}

}  // namespace

std::vector<Rule> serving_rules() {
  std::vector<Rule> rules = {
      {.id = "serving.eager-steps",
       .trigger = "In steps that replay no graph, the device waits for launches for {share} of a step",
       .thresholds = {{"share", 0.1}},
       .check = check_eager_steps,
       .is_priced_on_every_rank = true},
      {.id = "serving.host-gaps",
       .trigger = "The device is idle for {share} of a step before the usual decode step",
       .thresholds = {{"share", 0.03}},
       .check = check_host_gaps},
      {.id = "serving.unfused-norms",
       .trigger = "Kernels under {kernel_us} that follow or precede a norm take {share} of a step",
       .thresholds = {{"kernel_us", 20}, {"share", 0.03}},
       .check = check_unfused_norms},
      {.id = "serving.padding",
       .trigger = "{share} of the tokens in graph replays are padding",
       .thresholds = {{"share", 0.1}},
       .check = check_padding},
  };
  for (Rule& rule : rules) rule.needs = {Facet::kServerSteps, Facet::kDeviceWork};
  return rules;
}

}  // namespace opscope
