#include "views/advice/whatif.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/median.h"
#include "base/numbers.h"
#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"
#include "views/advice/advisor.h"
#include "views/advice/other_hardware.h"
#include "views/common/table_edits.h"
#include "views/common/tally.h"
#include "views/common/visit.h"
#include "views/time/read_joint_graph.h"

namespace opscope {
namespace {

struct ChangeRequest {
  std::string expression;
  Pattern pattern;
  double fraction = 0;
};

std::vector<ChangeRequest> requested_changes(const Request& request) {
  constexpr double kSlowest = 0.001;
  std::vector<ChangeRequest> requested;
  for (const std::string_view line : split(request.text("speed-up"), '\n')) {
    if (line.empty()) continue;
    const size_t equals = line.rfind('=');
    const std::optional<double> factor =
        equals == line.npos ? std::nullopt : parse_double(trim(line.substr(equals + 1)));
    if (!factor) throw Error(fmt::format("--speed-up takes REGEX=FACTOR, as 'gemm=2', not '{}'", line));
    if (!(*factor >= kSlowest))
      throw Error(fmt::format("--speed-up takes a factor from {} up, not '{}'", kSlowest, line));
    const std::string expression(line.substr(0, equals));
    requested.push_back({expression, Pattern(expression, "--speed-up"), 1 / *factor});
  }
  for (const std::string_view line : split(request.text("remove"), '\n')) {
    if (!line.empty()) requested.push_back({std::string(line), Pattern(std::string(line), "--remove")});
  }
  return requested;
}

// What the requested changes do to one profile's graph.
struct RankChange {
  std::vector<Lags> lags;  // By Estimate.
  std::string assumptions;
  std::vector<std::string> fixed;  // The rules that found something to change.
  std::vector<Tally> matched;      // By requested change, in what is selected.
};

RankChange rank_change(const Scope& scope, const StepGraph& graph, const Request& request,
                       const std::vector<ChangeRequest>& requested) {
  const Profile& profile = scope.profile();
  const Spans& spans = scope.spans();
  const Scope shown =
      scope.only(request.selection.has_rank(profile.rank) ? scope.counted_steps() : std::vector<TimedStep>());
  RankChange rank;
  Change change{.data_loading = request.flag("no-data-loading") ? 0.0 : 1,
                .launch_overhead = request.flag("no-launch-overhead") ? 0.0 : 1};
  for (const std::string_view rule : split(request.text("fix"), '\n')) {
    if (rule.empty()) continue;
    const std::optional<Change> fix = change_that_fixes(rule, scope.whole(), request.settings);
    if (fix) change.add(*fix), rank.fixed.emplace_back(rule);
  }
  std::map<SpanId, StringId> operations;
  for (const Collective& one : profile.collectives) operations[one.span] = one.operation;
  for (const ChangeRequest& asked : requested) {
    Tally& matched = rank.matched.emplace_back();
    std::vector<std::optional<bool>> known(profile.strings.size());
    const auto matches = [&](StringId name) {
      std::optional<bool>& verdict = known[index_of(name)];
      if (!verdict) verdict = asked.pattern.found_in(profile.strings[name]);
      return *verdict;
    };
    for (const SpanId id : spans.all()) {
      const bool is_work = is_device_work(spans.kind[id]);
      if ((!is_work && profile.timeline.track_of(id).kind != TrackKind::kThread) || spans.kind[id] == SpanKind::kStep)
        continue;
      const bool communicates =
          spans.kind[id] == SpanKind::kCommunication || spans.role[id] == SpanRole::kCommunication;
      if (!matches(spans.name[id]) && !(communicates && operations.contains(id) && matches(operations[id]))) continue;
      (is_work || spans.kind[id] == SpanKind::kRuntime ? change.spans : change.operators)
          .push_back({id, asked.fraction});
      if (shown.contains(id)) matched.add(spans.duration[id]);
    }
  }
  std::vector<Change> changes(estimates_asked_for(request), change);
  rank.assumptions = change_device(request, scope, changes);
  for (const Change& one : changes) rank.lags.push_back(lags_under(one, graph, profile));
  return rank;
}

// By rank and step. Ranks in lock step have one period, and differ only in where their steps' ends fall. The median
// one stands for them all, so that a straggler that is taken to keep up does so.
std::vector<std::vector<Nanos>> replayed_steps(const JointGraph& joint, const NodeTimes& times) {
  std::vector<std::vector<Nanos>> steps;
  using Numbers = std::tuple<size_t, std::optional<int64_t>, size_t>;
  std::map<Numbers, std::vector<std::pair<Nanos, size_t>>> teams;
  for (const JointGraph::Rank& rank : joint.ranks) {
    steps.push_back(step_times(rank.steps, times));
    if (rank.steps.empty() || !rank.steps.front().step.number) continue;
    teams[{rank.team, rank.steps.front().step.number, rank.steps.size()}].emplace_back(
        std::accumulate(steps.back().begin(), steps.back().end(), Nanos{0}), steps.size() - 1);
  }
  for (const auto& team : teams) {
    const std::vector<Nanos> median = steps[lower_median(team.second).second];
    for (const auto& member : team.second) steps[member.second] = median;
  }
  return steps;
}

Table prediction_table(const JointGraph& joint, const std::vector<Lags>& lags, bool without_stragglers) {
  Table table{.name = "prediction",
              .title = "Steps",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"step", Unit::kId, "Step", kTimelineStep},
                          {"measured_ns", Unit::kNanos, "Measured"},
                          {"replayed_ns", Unit::kNanos, "Replayed"},
                          {"predicted_ns", Unit::kNanos, "Predicted"},
                          {"saving_ns", Unit::kNanos, "Saved"},
                          {"predicted_low_ns", Unit::kNanos, "At best"},
                          {"predicted_high_ns", Unit::kNanos, "At worst"}}};
  std::vector<GraphStep> steps;
  for (const JointGraph::Rank& rank : joint.ranks) steps.insert(steps.end(), rank.steps.begin(), rank.steps.end());
  const Schedule schedule(*joint.graph, rounds_for(*joint.graph, joint.ranks.front().steps.size()), steps,
                          joint.collectives);
  const auto replayed = replayed_steps(joint, schedule.times({}));
  std::vector<std::vector<std::vector<Nanos>>> estimates;
  estimates.reserve(lags.size());
  const auto are_whole = [](const auto& fractions) {
    return std::ranges::count(fractions, 1.0F) == std::ssize(fractions);
  };
  for (const Lags& one : lags) {
    const bool is_unchanged = !without_stragglers && are_whole(one.nodes) && are_whole(one.edges);
    estimates.push_back(is_unchanged ? replayed : replayed_steps(joint, schedule.times(one, without_stragglers)));
  }
  const auto& predicted = estimates[kLikely];
  for (size_t rank = 0; rank < joint.ranks.size(); ++rank) {
    for (const size_t index : joint.ranks[rank].shown) {
      const TimedStep& step = joint.ranks[rank].steps[index].step;
      std::optional<std::pair<Nanos, Nanos>> range;
      if (lags.size() == kEstimates)
        range =
            std::minmax({predicted[rank][index], estimates[kFastest][rank][index], estimates[kSlowest][rank][index]});
      table.add_row({joint.calls[rank].rank, step.number, step.period.length(), replayed[rank][index],
                     predicted[rank][index], replayed[rank][index] - predicted[rank][index],
                     range ? Value(range->first) : Value(), range ? Value(range->second) : Value()});
    }
  }
  hide_idle_columns(table, {"rank"});
  return table;
}

// Every row of `prediction`, in few enough bars to read: the mean of each step over the ranks, or of each run of steps.
Table mean_prediction_table(const Table& prediction) {
  constexpr size_t kMostBars = 12;
  std::map<std::optional<double>, std::vector<size_t>> by_step;
  for (size_t row = 0; row < prediction.rows.size(); ++row) by_step[prediction.at(row, "step").number()].push_back(row);
  Table table{.name = "mean_prediction",
              .title = "Means over the ranks",
              .columns = {{"steps", Unit::kText, "Steps"},
                          {"measured_ns", Unit::kNanos, "Measured"},
                          {"predicted_ns", Unit::kNanos, "Predicted"}},
              .text_rows = 0};
  const size_t each = (by_step.size() + kMostBars - 1) / kMostBars;
  for (auto next = by_step.begin(); next != by_step.end();) {
    const std::optional<double> first = next->first;
    double measured = 0, predicted = 0, count = 0;
    for (size_t taken = 0; taken < each && next != by_step.end(); ++taken, ++next) {
      for (const size_t row : next->second) {
        measured += *prediction.at(row, "measured_ns").number();
        predicted += *prediction.at(row, "predicted_ns").number();
        ++count;
      }
    }
    const std::optional<double> last = std::prev(next)->first;
    table.add_row({!first          ? "The run"
                   : first == last ? fmt::format("Step {:.0f}", *first)
                                   : fmt::format("Steps {:.0f} to {:.0f}", *first, *last),
                   int64_t{std::llround(measured / count)}, int64_t{std::llround(predicted / count)}});
  }
  return table;
}

std::vector<Fact> prediction_facts(const Table& table, TimeText time_text, bool has_changes, bool nothing_matched) {
  if (table.rows.empty()) return {};
  const auto mean = [&](std::string_view column) {
    double total = 0;
    for (size_t row = 0; row < table.rows.size(); ++row) total += *table.at(row, column).number();
    return total / table.rows.size();
  };
  const double before = mean("replayed_ns"), after = mean("predicted_ns");
  const std::string verdict = !has_changes      ? "none asked for: use --fix, --speed-up, --remove or --no-data-loading"
                              : nothing_matched ? "nothing: no name matches"
                              : std::abs(before - after) <= before / 2000
                                  ? "nothing: what changed is not on the critical path"
                                  : fmt::format("{} a step, which is {}", time_text(std::abs(before - after)),
                                                human_percent(std::abs(100 - 100 * after / before)));
  const double measured = mean("measured_ns");
  std::vector<Fact> facts = {{"Step time", fmt::format("{} to {}", time_text(before), time_text(after))},
                             {!has_changes              ? "Change"
                              : after > before * 1.0005 ? "Costs"
                                                        : "Saves",
                              verdict}};
  if (!table.at(0, "predicted_low_ns").is_null()) {
    facts.push_back({"Range", fmt::format("{} to {}: this is an estimate", time_text(mean("predicted_low_ns")),
                                          time_text(mean("predicted_high_ns")))});
  }
  if (std::abs(before - measured) > measured / 20) {
    facts.push_back(
        {"Recorded", fmt::format("{} a step. These steps had not settled into the job's period, or the replay "
                                 "misses something; record more steps",
                                 time_text(measured))});
  }
  return facts;
}

Report analyse_whatif(const Request& request) {
  const std::vector<ChangeRequest> requested = requested_changes(request);
  auto [joint, changes] = read_joint_graph(
      request, Share::kSteadyOnAll,
      [&](const Scope& scope, const StepGraph& graph) { return rank_change(scope, graph, request, requested); });
  std::vector<Lags> lags(estimates_asked_for(request));
  std::vector<Tally> matched(requested.size());
  std::vector<Fact> assumptions;
  std::map<std::string, int64_t, std::less<>> fixed;
  for (const RankChange& rank : std::exchange(changes, {})) {
    for (size_t index = 0; index < requested.size(); ++index) matched[index].merge(rank.matched[index]);
    for (size_t index = 0; index < lags.size(); ++index) {
      const Lags& own = rank.lags[index];
      lags[index].nodes.insert(lags[index].nodes.end(), own.nodes.begin(), own.nodes.end());
      lags[index].edges.insert(lags[index].edges.end(), own.edges.begin(), own.edges.end());
    }
    for (const std::string& rule : rank.fixed) ++fixed[rule];
    if (assumptions.empty() && !rank.assumptions.empty()) assumptions.push_back({"Assumes", rank.assumptions});
  }
  std::ranges::move(change_network(request, joint, lags), std::back_inserter(assumptions));

  Report report{.title = "Prediction for " + request.run().path,
                .tables = {prediction_table(joint, lags, request.flag("no-stragglers"))},
                .warnings = unknown_group_warnings(request.run().path, joint.calls_in_unknown_groups)};
  const bool has_flags = request.flag("no-data-loading") || request.flag("no-launch-overhead") ||
                         request.flag("no-stragglers") || changes_hardware(request) || !fixed.empty();
  report.facts = prediction_facts(report.tables.front(), request.time_text, has_flags || !requested.empty(),
                                  !has_flags && std::ranges::none_of(matched, &Tally::count));
  std::ranges::move(assumptions, std::back_inserter(report.facts));
  if (request.flag("no-stragglers")) report.facts.push_back({"Changed", "every rank keeps up with the median one"});
  for (const std::string_view rule : split(request.text("fix"), '\n')) {
    if (const auto found = fixed.find(rule); found != fixed.end()) {
      report.facts.push_back({"Fixed", fmt::format("{}, in {}", rule, counted(found->second, "profile"))});
    } else if (!rule.empty()) {
      report.warnings.push_back({"whatif.no_match", request.run().path, 1,
                                 fmt::format("The rule {} finds nothing here that can be replayed.", rule)});
    }
  }
  for (size_t index = 0; index < requested.size(); ++index) {
    if (matched[index].count == 0)
      report.warnings.push_back(
          {"whatif.no_match", request.run().path, 1,
           fmt::format("No operator, kernel or collective matches '{}'.", requested[index].expression)});
    if (matched[index].count > 0)
      report.facts.push_back(
          {"Changed", fmt::format("{} of {}, {} in all", counted(matched[index].count, "call"),
                                  requested[index].expression, request.time_text(matched[index].total))});
  }
  if (report.tables.front().rows.empty()) {
    report.tables.front().note = "The profile holds no work that could be replayed.";
  } else {
    report.tables.push_back(mean_prediction_table(report.tables.front()));
    report.charts = {{.title = "Measured and predicted step time",
                      .table = "mean_prediction",
                      .x = "steps",
                      .y = {"measured_ns", "predicted_ns"}}};
  }
  return report;
}

}  // namespace

View whatif_view() {
  View view{
      .name = "whatif",
      .title = "What if",
      .description = "Step time as it would be after a change, by replaying the steps",
      .options = {{.name = "fix", .help = "RULE: make the change that this rule of `advise` priced", .repeats = true},
                  {.name = "speed-up",
                   .help = "REGEX=FACTOR: these operators, kernels or collectives run that many times as fast",
                   .repeats = true},
                  {.name = "remove", .help = "REGEX: these take no time", .repeats = true},
                  {"no-data-loading", OptionType::kFlag, "Data is always ready"},
                  {"no-launch-overhead", OptionType::kFlag,
                   "Launch calls, and the delays before kernels, take no time"},
                  {"no-stragglers", OptionType::kFlag, "Every rank reaches each collective when the median one does"}},
      .needs = {Facet::kTimeline},
      .analyse = analyse_whatif,
      .selects = Selects::kWholeSteps,
      .reads_whole_run = true};
  std::ranges::move(hardware_options(), std::back_inserter(view.options));
  return view;
}

}  // namespace opscope
