#include "analysis/replay/critical_path.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>

#include "analysis/common/attribution.h"
#include "analysis/common/visit.h"
#include "analysis/replay/step_graph.h"
#include "base/units.h"

namespace opscope {
namespace {

struct PathPiece {
  Interval window;
  SpanId span = kNoSpan;
  Activity activity = Activity::kHost;
};

// Back from each step's finish to that of the step before, always to whatever was ready last. Latest first.
std::vector<PathPiece> walk_back(const StepGraph& graph, const GraphStep& step, Nanos since) {
  std::vector<PathPiece> pieces;
  NodeId id = std::ranges::max(step.finishes, {}, [&](NodeId one) { return graph.nodes[one].time; });
  Nanos now = graph.nodes[id].time;
  for (size_t hops = 0; now > since && hops < graph.nodes.size() && graph.nodes[id].activity != Activity::kStart;
       ++hops) {
    const StepNode& node = graph.nodes[id];
    StepEdge binding{id, id - 1, node.lag, node.activity};
    for (auto edge = std::ranges::lower_bound(graph.edges, id, {}, &StepEdge::to);
         edge != graph.edges.end() && edge->to == id; ++edge) {
      if (graph.nodes[edge->from].time + edge->lag > graph.nodes[binding.from].time + binding.lag) binding = *edge;
    }
    id = binding.from;
    const Nanos from = std::clamp(graph.nodes[id].time, since, now);
    if (from < now) pieces.push_back({{from, now}, node.span, binding.activity});
    now = from;
  }
  if (now > since) pieces.push_back({{since, now}, kNoSpan, Activity::kStart});
  return pieces;
}

std::string_view category_of(const PathPiece& piece, const Spans& spans) {
  if (piece.activity == Activity::kStart) return "Work of earlier steps";
  if (piece.activity == Activity::kLoading) return "Data loading";
  if (piece.activity == Activity::kLaunch) return "Launching";
  if (piece.activity == Activity::kDelay) return "Between kernels";
  if (piece.span == kNoSpan) return "Other host time";
  const SpanKind kind = spans.kind[piece.span];
  if (kind == SpanKind::kCommunication || spans.role[piece.span] == SpanRole::kCommunication) return "Communication";
  if (is_device_work(kind)) return kind == SpanKind::kCompute ? "Compute" : "Copies";
  return kind == SpanKind::kRuntime                                        ? "Runtime calls"
         : kind == SpanKind::kOperator || is_phase(spans.role[piece.span]) ? "Host operators"
                                                                           : "Other host time";
}

struct PathDigest {
  std::map<std::pair<std::string, std::string>, Nanos> times;  // By category and name.
  int64_t steps = 0;
  std::vector<Row> stretches;
};

// Pieces on one track that follow each other are drawn as one.
void add_stretches(const std::vector<PathPiece>& pieces, const Profile& profile, PathDigest& digest) {
  std::vector<std::pair<TrackId, Interval>> stretches;
  for (auto piece = pieces.rbegin(); piece != pieces.rend(); ++piece) {
    if (piece->span == kNoSpan) continue;
    const TrackId track = profile.timeline.spans.track[piece->span];
    if (stretches.empty() || stretches.back().first != track) stretches.emplace_back(track, piece->window);
    stretches.back().second.end = piece->window.end;
  }
  for (const auto& [track, window] : stretches)
    digest.stretches.push_back(
        {profile.rank, profile.capture, track, window.start - profile.timeline.extent.start, window.length()});
}

PathDigest digest_path(const Scope& scope, bool lists_stretches) {
  const Profile& profile = scope.profile();
  const Spans& spans = scope.spans();
  const StepGraph graph = build_step_graph(profile, scope.steps_or_whole());
  PathDigest digest{.steps = std::ssize(graph.steps)};
  absl::flat_hash_map<std::pair<const char*, StringId>, Nanos> times;
  Nanos finished = -kLatestTime;
  for (const GraphStep& step : graph.steps) {
    const std::vector<PathPiece> pieces = walk_back(graph, step, std::max(finished, step.step.window.start));
    if (!pieces.empty()) finished = pieces.front().window.end;
    for (const PathPiece& piece : pieces) {
      SpanId named = piece.span == kNoSpan || piece.activity == Activity::kLoading ? kNoSpan
                     : is_device_work(spans.kind[piece.span])
                         ? profile.timeline.enclosing(spans.cause[piece.span], SpanKind::kOperator)
                         : profile.timeline.enclosing(piece.span, SpanKind::kOperator);
      if (named == kNoSpan && piece.span != kNoSpan && spans.kind[piece.span] != SpanKind::kStep &&
          piece.activity != Activity::kLoading)
        named = piece.span;
      times[{category_of(piece, spans).data(), named == kNoSpan ? StringId::kEmpty : spans.name[named]}] +=
          piece.window.length();
    }
    if (lists_stretches) add_stretches(pieces, profile, digest);
  }
  for (const auto& [key, time] : times) digest.times[{key.first, std::string(profile.strings[key.second])}] += time;
  return digest;
}

Report analyse_critical_path(const Request& request) {
  Table stretches{.name = "critical_stretches",
                  .title = "Stretches of the path",
                  .columns = {{"rank", Unit::kId, "Rank"},
                              {"capture", Unit::kId, "Capture"},
                              {"track_id", Unit::kId, "Track"},
                              {"start_ns", Unit::kNanos, "Start"},
                              {"time_ns", Unit::kNanos, "Time"}},
                  .note = "They are listed with --stretches, and the timeline draws them.",
                  .text_rows = request.flag("stretches") ? 20U : 0U};
  PathDigest all;
  reduce_profiles(
      request, request.run(), [&](const Scope& scope) { return digest_path(scope, request.flag("stretches")); },
      [&](const PathDigest& digest) {
        for (const auto& [key, time] : digest.times) all.times[key] += time;
        all.steps += digest.steps;
        stretches.rows.insert(stretches.rows.end(), digest.stretches.begin(), digest.stretches.end());
      });
  const std::vector<Column> figures = {{"category", Unit::kText, "Category"},
                                       {"time_ns", Unit::kNanos, "Time a step", kAdditive},
                                       {"share", Unit::kPercent, "Share", kAdditive}};
  Table categories{.name = "critical_categories", .title = "The path by category", .columns = figures, .text_rows = 0};
  Table operators{.name = "critical_path",
                  .title = "The path by operator",
                  .columns = figures,
                  .note = "Only what is on the path makes a step longer. `opscope whatif` tells by how much.",
                  .text_rows = 15};
  operators.columns.insert(operators.columns.begin(), {"name", Unit::kSymbol, "Operator", kSpanName});
  std::map<std::string, Nanos> by_category;
  Nanos total = 0;
  for (const auto& [key, time] : all.times) {
    by_category[key.first] += time;
    total += time;
  }
  for (const auto& [key, time] : all.times)
    operators.add_row({text_or_null(key.second), key.first, rounded_mean(time, all.steps), percent_of(time, total)});
  for (const auto& [category, time] : by_category)
    categories.add_row({category, rounded_mean(time, all.steps), percent_of(time, total)});
  operators.sort({descending("time_ns")});
  categories.sort({descending("time_ns")});
  Report report{.tables = {operators, categories, stretches}};
  if (total == 0) return report;
  report.facts = {
      {"Path", fmt::format("{} a step, over {}", human_duration(1.0 * total / all.steps), counted(all.steps, "step"))}};
  report.charts = {{.kind = ChartKind::kShare,
                    .title = "What a step waits for",
                    .table = categories.name,
                    .x = "category",
                    .y = {"time_ns"}}};
  return report;
}

}  // namespace

View critical_path_view() {
  return {.name = "critical-path",
          .title = "Critical path",
          .description = "The chain of host and device work that sets the length of a step",
          .options = {{"stretches", OptionType::kFlag, "Also list where the path runs, track by track"}},
          .needs = {Facet::kTimeline},
          .analyse = analyse_critical_path};
}

}  // namespace opscope
