// Rules about what the user's own code does around the model.

#include <fmt/core.h>

#include <algorithm>

#include "analysis/time/stages.h"
#include "base/units.h"
#include "views/advice/blame.h"
#include "views/advice/cases.h"
#include "views/advice/rules.h"

namespace opscope {
namespace {

constexpr size_t kMostBlamed = 3;

Verdict check_loader(const RuleContext& run, const Limits& limits) {
  IntervalSet loading = marked_time(run.timeline(), Stage::kDataLoader);
  if (loading.empty()) return not_checked("The profile marks no data loading.");
  if (run.scope().windows()) loading = loading.intersected(*run.scope().windows());
  const bool has_long_call =
      std::ranges::any_of(loading.intervals(), [&](Interval call) { return call.length() >= limits.time("call_ms"); });
  if (loading.empty() || (!has_long_call && run.share_of_step(loading.length()) < limits["share"])) return {};

  const std::string background = fmt::format("raise num_workers{}, and keep the data unpacked on a fast disk.",
                                             !run.traits().is_pytorch ? ""
                                             : run.computes_on_host() ? ", set persistent_workers"
                                                                      : ", set pin_memory and persistent_workers");
  const Blame blame = blame_for(run, loading).front();
  const bool is_in_function = blame.is_whole_function && 2 * blame.time.length() > loading.length();
  std::string advice = is_in_function
                           ? "That function runs for every sample or batch. Do once, ahead of the loop, whatever does "
                             "not change between calls. Only then hide the rest: " +
                                 background
                           : "Load in the background: " + background;
  if (!is_in_function && !run.sources().is_empty())
    advice += " Workers are not recorded; with num_workers=0 the trace shows which function is slow.";
  Finding finding =
      run.predicted(in_source({.title = fmt::format("Data loading takes {}", run.time_a_step(loading.length())),
                               .advice = advice,
                               .evidence = {{"loading_ns", run.per_step(loading.length())}}},
                              blame.source),
                    {.data_loading = 0}, loading.length());
  // Without a device, workers take their time from the cores that train.
  finding.saving_is_bound |= run.computes_on_host();
  // Loading that the device's work hides is how it should be.
  return finding.saving == 0 ? Verdict() : Verdict{{finding}};
}

Verdict check_side_work(const RuleContext& run, const Limits& limits) {
  if (!shows_framework(run)) return not_checked(kNoFramework);
  if (!run.scope().has_steps()) return not_checked("The profile has no steps.");
  if (run.scope().step_source() == StepSource::kServer)
    return not_checked("The rules `serving.*` judge a server's steps.");
  const IntervalSet& beside = run.beside_model();
  if (beside.empty()) return not_checked("The profile shows neither modules nor which operators have a backward pass.");
  const IntervalSet waiting = waiting_time(run);

  Verdict verdict;
  std::vector<SpanId> cases;
  std::vector<Blame> blames = blame_for(run, beside);
  blames.resize(std::min(blames.size(), 4 * kMostBlamed));
  for (const Blame& blame : blames) {
    std::vector<SpanId> operators = operators_in(run, blame.time), work = work_launched_by(run, operators);
    // Copies of the batch, and collectives, have rules of their own.
    std::erase_if(work, [&](SpanId id) { return run.spans().kind[id] != SpanKind::kCompute; });
    // Without stacks, only operators tell work from a wait that leaves no trace.
    const IntervalSet time = (blame.source.empty() ? time_of_spans(run, operators) : blame.time).without(waiting);
    const Nanos loss = time.length() + run.per_device(run.time_of(work));
    if (run.share_of_step(loss) < limits["share"] || run.per_step(loss) < limits.time("least_us")) continue;

    Change change = Change::of(work, 0);
    change.host_time = time;
    const Table table = cases_by_name(run, operators);
    const bool is_one_operator = !table.rows.empty() && 2 * *table.at(0, "time_ns").number() > time.length();
    const Finding finding = run.predicted(
        in_source({.title = fmt::format("Work that is neither forward, backward nor optimizer takes {}{}",
                                        run.time_a_step(std::max(time.length(), run.per_device(run.time_of(work)))),
                                        is_one_operator ? ", mostly as " + first_case(table) : ""),
                   .advice = "If it is logging, metrics or a checkpoint, do it only every so many steps. If it "
                             "prepares the input, do it ahead in the loader's workers."},
                  blame.source),
        change, loss);
    if (!(finding.saving >= limits["share"] * run.step_time()) || verdict.findings.size() == kMostBlamed) continue;
    verdict.findings.push_back(finding);
    cases.insert(cases.end(), operators.begin(), operators.end());
  }
  verdict.evidence = cases_by_name(run, cases);
  return verdict;
}

Verdict check_python_time(const RuleContext& run, const Limits& limits) {
  IntervalSet inside = run.host_windows().without(waiting_time(run)).without(run.beside_model());
  for (const Stage stage : {Stage::kDataLoader, Stage::kBackward, Stage::kOptimizer})
    inside = inside.without(run.host_time_of(stage));

  // Short gaps are what any call of an operator costs.
  std::vector<Interval> gaps = inside.without(time_of_spans(run, operators_in(run, run.host_windows()))).intervals();
  std::erase_if(gaps, [&](Interval gap) { return gap.length() < limits.time("gap_us"); });
  Verdict verdict;
  for (const Blame& blame : blame_for(run, IntervalSet(std::move(gaps)))) {
    if (blame.source.empty() || run.share_of_step(blame.time.length()) < limits["share"] ||
        verdict.findings.size() == kMostBlamed)
      break;
    const Finding finding = run.predicted(
        in_source(
            {.title = fmt::format("Python code that runs no operator takes {}", run.time_a_step(blame.time.length())),
             .advice = "Work its result out once and keep it, or write it with tensor operations."},
            blame.source),
        {.host_time = blame.time}, blame.time.length());
    if (finding.saving >= limits["share"] * run.step_time()) verdict.findings.push_back(finding);
  }
  return verdict;
}

}  // namespace

std::vector<Rule> code_rules() {
  return {
      {.id = "input.slow-loader",
       .trigger = "One call of the data loader takes {call_ms}, or all take {share} of a step",
       .needs = {Facet::kTimeline},
       .thresholds = {{"call_ms", 10}, {"share", 0.1}},
       .check = check_loader,
       .is_priced_on_every_rank = true},
      {.id = "step.side-work",
       .trigger = "One function's work outside the model, the optimizer and the loader costs {share} of a step, and "
                  "{least_us}",
       .needs = {Facet::kOperators},
       .thresholds = {{"share", 0.05}, {"least_us", 500}},
       .check = check_side_work,
       .is_priced_on_every_rank = true},
      {.id = "host.python-code",
       .trigger = "Within the model, one function spends {share} of a step in gaps of {gap_us} between operators",
       .needs = {Facet::kOperators, Facet::kStacks},
       .thresholds = {{"share", 0.1}, {"gap_us", 250}},
       .covered_by = "host.slow-code serving.eager-steps",
       .check = check_python_time,
       .is_priced_on_every_rank = true},
  };
}

}  // namespace opscope
