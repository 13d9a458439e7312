#include "analysis/replay/whatif.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/common/table_edits.h"
#include "analysis/common/tally.h"
#include "analysis/common/visit.h"
#include "analysis/matching/matching.h"
#include "analysis/replay/schedule.h"
#include "base/error.h"
#include "base/numbers.h"
#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"

namespace opscope {
namespace {

struct Wish {
  std::string expression;
  Pattern pattern;
  double fraction = 0;
};

std::vector<Wish> wishes_of(const Request& request) {
  constexpr double kSlowest = 0.001;
  std::vector<Wish> wishes;
  for (const std::string_view line : split(request.text("speed-up"), '\n')) {
    if (line.empty()) continue;
    const size_t equals = line.rfind('=');
    const std::optional<double> factor =
        equals == line.npos ? std::nullopt : parse_double(trim(line.substr(equals + 1)));
    if (!(factor >= kSlowest)) throw Error(fmt::format("--speed-up takes REGEX=FACTOR, as 'gemm=2', not '{}'", line));
    const std::string expression(line.substr(0, equals));
    wishes.push_back({expression, Pattern(expression, "--speed-up"), 1 / *factor});
  }
  for (const std::string_view line : split(request.text("remove"), '\n')) {
    if (!line.empty()) wishes.push_back({std::string(line), Pattern(std::string(line), "--remove")});
  }
  return wishes;
}

// One profile's steps, ready to be replayed without the profile.
struct RankGraph {
  StepGraph graph;
  Lags lags;
  RankCalls calls;
  std::vector<Tally> matched;  // By wish.
};

RankGraph rank_graph(const Scope& scope, const Request& request, const std::vector<Wish>& wishes) {
  const Profile& profile = scope.profile();
  const Spans& spans = scope.spans();
  RankGraph rank{.graph = build_step_graph(profile, scope.steps_or_whole()), .calls = rank_calls(scope)};
  Change change{.data_loading = request.flag("no-data-loading") ? 0.0 : 1,
                .launch_overhead = request.flag("no-launch-overhead") ? 0.0 : 1};
  std::map<SpanId, StringId> operations;
  for (const Collective& one : profile.collectives) operations[one.span] = one.operation;
  for (const Wish& wish : wishes) {
    Tally& matched = rank.matched.emplace_back();
    std::vector<std::optional<bool>> known(profile.strings.size());
    const auto matches = [&](StringId name) {
      std::optional<bool>& verdict = known[index_of(name)];
      if (!verdict) verdict = wish.pattern.found_in(profile.strings[name]);
      return *verdict;
    };
    for (const SpanId id : spans.all()) {
      const bool is_work = is_device_work(spans.kind[id]);
      if ((!is_work && profile.timeline.track_of(id).kind != TrackKind::kThread) || spans.kind[id] == SpanKind::kStep ||
          !scope.contains(id))
        continue;
      const bool communicates =
          spans.kind[id] == SpanKind::kCommunication || spans.role[id] == SpanRole::kCommunication;
      if (!matches(spans.name[id]) && !(communicates && operations.contains(id) && matches(operations[id]))) continue;
      (is_work || spans.kind[id] == SpanKind::kRuntime ? change.spans : change.operators)
          .push_back({id, wish.fraction});
      matched.add(spans.duration[id]);
    }
  }
  rank.lags = lags_under(change, rank.graph, profile);
  return rank;
}

// The graphs of all ranks side by side, joined at their collectives.
class JointGraph {
 public:
  void add(RankGraph rank) {
    const auto offset = static_cast<NodeId>(graph_.nodes.size());
    const auto moved = [&](NodeId& node) { node += node == kNoNode ? 0 : offset; };
    graph_.nodes.insert(graph_.nodes.end(), rank.graph.nodes.begin(), rank.graph.nodes.end());
    for (const StepEdge& edge : rank.graph.edges)
      graph_.edges.push_back({edge.to + offset, edge.from + offset, edge.lag, edge.activity});
    lags_.nodes.insert(lags_.nodes.end(), rank.lags.nodes.begin(), rank.lags.nodes.end());
    lags_.edges.insert(lags_.edges.end(), rank.lags.edges.begin(), rank.lags.edges.end());
    for (GraphStep& step : rank.graph.steps) {
      moved(step.begin);
      moved(step.end);
      std::ranges::for_each(step.finishes, moved);
    }
    for (auto& end : rank.graph.collective_ends) moved(end.second);
    steps_.push_back(std::move(rank.graph.steps));
    ends_.push_back(std::move(rank.graph.collective_ends));
    calls_.push_back(std::move(rank.calls));
  }

  Table predict(bool without_stragglers) const {
    Table table{.name = "prediction",
                .title = "Steps",
                .columns = {{"rank", Unit::kId, "Rank"},
                            {"step", Unit::kId, "Step"},
                            {"measured_ns", Unit::kNanos, "Measured"},
                            {"replayed_ns", Unit::kNanos, "Replayed"},
                            {"predicted_ns", Unit::kNanos, "Predicted"},
                            {"saving_ns", Unit::kNanos, "Saved"}}};
    const Schedule schedule(graph_, rendezvous());
    const std::vector<Nanos> unchanged = schedule.times({}), changed = schedule.times(lags_, without_stragglers);
    for (size_t profile = 0; profile < steps_.size(); ++profile) {
      for (const StepTimes& step : step_times(steps_[profile], unchanged, changed)) {
        table.add_row({calls_[profile].rank, step.number, step.measured, step.replayed, step.predicted,
                       step.replayed - step.predicted});
      }
    }
    hide_idle_columns(table, {"rank"});
    return table;
  }

 private:
  std::vector<Rendezvous> rendezvous() const {
    std::vector<Rendezvous> all;
    for (const MatchedCall& call : match_calls(calls_).calls) {
      Rendezvous one;
      for (const CallRef part : call.parts) {
        const RankCall& own = calls_[part.profile].calls[part.call];
        if (const auto end = ends_[part.profile].find(own.span); end != ends_[part.profile].end())
          one.members.emplace_back(end->second, own.duration - call.transfer);
      }
      if (one.members.size() > 1 && one.members.size() == call.parts.size()) all.push_back(std::move(one));
    }
    return all;
  }

  StepGraph graph_;
  Lags lags_;
  std::vector<std::vector<GraphStep>> steps_;
  std::vector<std::map<SpanId, NodeId>> ends_;
  std::vector<RankCalls> calls_;
};

std::vector<Fact> prediction_facts(const Table& table, bool has_changes, bool nothing_matched) {
  if (table.rows.empty()) return {};
  const auto mean = [&](std::string_view column) {
    double total = 0;
    for (size_t row = 0; row < table.rows.size(); ++row) total += *table.at(row, column).number();
    return total / table.rows.size();
  };
  const double before = mean("replayed_ns"), after = mean("predicted_ns");
  const std::string verdict = !has_changes      ? "none asked for; see --speed-up, --remove and the --no- options"
                              : nothing_matched ? "nothing: no name matches"
                              : std::abs(before - after) <= before / 2000
                                  ? "nothing: what changed is not on the critical path"
                                  : fmt::format("{} a step, which is {}", human_duration(before - after),
                                                human_percent(100 - 100 * after / before));
  return {{"Step time", fmt::format("{} to {}", human_duration(mean("measured_ns")), human_duration(after))},
          {has_changes ? "Saves" : "Change", verdict}};
}

Report analyse_whatif(const Request& request) {
  const std::vector<Wish> wishes = wishes_of(request);
  JointGraph joint;
  std::vector<Tally> matched(wishes.size());
  reduce_profiles(
      request, request.run(), [&](const Scope& scope) { return rank_graph(scope, request, wishes); },
      [&](RankGraph rank) {
        for (size_t index = 0; index < wishes.size(); ++index) matched[index].merge(rank.matched[index]);
        joint.add(std::move(rank));
      });
  Report report{.title = "Prediction for " + request.run().path,
                .tables = {joint.predict(request.flag("no-stragglers"))}};
  const bool has_flags =
      request.flag("no-data-loading") || request.flag("no-launch-overhead") || request.flag("no-stragglers");
  report.facts = prediction_facts(report.tables.front(), has_flags || !wishes.empty(),
                                  !has_flags && std::ranges::none_of(matched, &Tally::count));
  for (size_t index = 0; index < wishes.size(); ++index) {
    if (matched[index].count == 0)
      report.warnings.push_back(
          {"whatif.no_match", request.run().path, 1,
           fmt::format("No operator, kernel or collective matches '{}'.", wishes[index].expression)});
    if (matched[index].count > 0)
      report.facts.push_back({"Changed", fmt::format("{} of {}, {} in all", counted(matched[index].count, "call"),
                                                     wishes[index].expression, human_duration(matched[index].total))});
  }
  if (report.tables.front().rows.empty()) {
    report.tables.front().note = "The profile holds no work that could be replayed.";
  } else {
    report.charts = {{.title = "Measured and predicted steps",
                      .table = "prediction",
                      .x = "step",
                      .y = {"measured_ns", "predicted_ns"},
                      .limit = 8}};
  }
  return report;
}

}  // namespace

View whatif_view() {
  return {
      .name = "whatif",
      .title = "What if",
      .description = "Step time as it would be after a change, by replaying the steps",
      .options = {{.name = "speed-up",
                   .help = "REGEX=FACTOR: these operators, kernels or collectives run that many times as fast",
                   .repeats = true},
                  {.name = "remove", .help = "REGEX: these take no time", .repeats = true},
                  {"no-data-loading", OptionType::kFlag, "Data is always ready"},
                  {"no-launch-overhead", OptionType::kFlag,
                   "Launch calls, and the delays before kernels, take no time"},
                  {"no-stragglers", OptionType::kFlag, "Every rank reaches each collective when the median one does"}},
      .needs = {Facet::kTimeline},
      .analyse = analyse_whatif};
}

}  // namespace opscope
