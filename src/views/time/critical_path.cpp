#include "views/time/critical_path.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/scope/ancestors.h"
#include "base/gallop.h"
#include "base/units.h"
#include "views/time/read_joint_graph.h"

namespace opscope {
namespace {

// What the stretch that ends at each node of a rank's graph is shown as.
struct NodeLabels {
  struct Label {
    std::string_view category;
    std::string name;
    std::optional<TrackId> track;
  };
  std::vector<Label> labels;
  std::vector<uint32_t> of_node;
  Nanos origin = 0;
};

std::string_view category_of(SpanId span, const Spans& spans) {
  if (span == kNoSpan) return "Other host time";
  const SpanKind kind = spans.kind[span];
  if (kind == SpanKind::kCommunication || spans.role[span] == SpanRole::kCommunication) return "Communication";
  if (is_device_work(kind)) return kind == SpanKind::kCompute ? "Compute" : "Copies";
  return kind == SpanKind::kRuntime                                  ? "Runtime calls"
         : kind == SpanKind::kOperator || is_phase(spans.role[span]) ? "Host operators"
                                                                     : "Other host time";
}

NodeLabels label_nodes(const Scope& scope, const StepGraph& graph) {
  const Timeline& timeline = scope.timeline();
  const Spans& spans = scope.spans();
  NodeLabels nodes{.labels = {{category_of(kNoSpan, spans)}}, .origin = timeline.extent.start};
  using Key = std::tuple<const char*, StringId, TrackId>;
  absl::flat_hash_map<Key, uint32_t> known;
  std::pair<Key, uint32_t> latest;  // Most nodes are shown as the one before.
  EnclosingSpans operators(spans, SpanKind::kOperator, EnclosingSpans::Which::kInnermost);
  nodes.of_node.reserve(graph.nodes.size());
  for (const StepNode& node : graph.nodes) {
    uint32_t& label = nodes.of_node.emplace_back();
    if (node.span == kNoSpan) continue;
    const SpanId op = operators.around(is_device_work(spans.kind[node.span]) ? spans.cause[node.span] : node.span);
    const StringId name = op != kNoSpan                              ? spans.name[op]
                          : spans.kind[node.span] == SpanKind::kStep ? StringId::kEmpty
                                                                     : spans.name[node.span];
    const std::string_view category = category_of(node.span, spans);
    if (const Key key{category.data(), name, spans.track[node.span]}; key != latest.first) {
      const auto found = known.try_emplace(key, nodes.labels.size());
      if (found.second)
        nodes.labels.push_back({category, std::string(scope.profile().strings[name]), spans.track[node.span]});
      latest = *found.first;
    }
    label = latest.second;
  }
  return nodes;
}

struct PathPiece {
  Interval window;  // On the clock of the node's rank.
  NodeId node = kNoNode;
  Activity activity = Activity::kHost;
};

class PathWalker {
 public:
  explicit PathWalker(const JointGraph& joint) : graph_(*joint.graph), nodes_(graph_.nodes), edges_(graph_.edges) {
    for (const Rendezvous& collective : joint.collectives) {
      const NodeId last = std::ranges::min(collective.members, {}, &std::pair<NodeId, Nanos>::second).first;
      for (const auto& member : collective.members) last_member_[member.first] = last;
    }
  }

  // Back from a step's completion for as long as the step took, always to whatever was ready last. At a collective,
  // that is the rank which came last. Latest first.
  std::vector<PathPiece> walk_back(const GraphStep& step) const {
    std::vector<PathPiece> pieces;
    NodeId id = std::ranges::max(step.finishes, {}, [&](NodeId one) { return nodes_[one].time; });
    Nanos now = nodes_[id].time, left = step.step.period.length();
    size_t near = 0;
    for (size_t hops = 0; left > 0 && hops < nodes_.size() && nodes_[id].activity != Activity::kStart; ++hops) {
      if (const auto last = last_member_.find(id); last != last_member_.end()) {
        now = nodes_[last->second].time - (nodes_[id].time - now);
        id = last->second;
      }
      const StepEdge binding = binding_edge(id, near);
      const Nanos from = std::clamp(nodes_[binding.from].time, now - left, now);
      if (from < now) pieces.push_back({{from, now}, id, binding.activity});
      left -= now - from;
      now = from;
      id = binding.from;
    }
    if (left > 0) pieces.push_back({{now - left, now}, id, Activity::kStart});
    return pieces;
  }

 private:
  // `first` becomes the node's first edge, which mostly lies just before the one that it was.
  StepEdge binding_edge(NodeId id, size_t& first) const {
    StepEdge binding{id, id - 1, graph_.lag(id), nodes_[id].activity};
    const auto is_before = [&](const StepEdge& edge) { return edge.to < id; };
    first = gallop(edges_, first - std::min<size_t>(first, 4), is_before);
    for (auto edge = edges_.begin() + first; edge != edges_.end() && edge->to == id; ++edge) {
      if (!edge->is_from_last_round && nodes_[edge->from].time + edge->lag > nodes_[binding.from].time + binding.lag)
        binding = *edge;
    }
    return binding;
  }

  const StepGraph& graph_;
  const std::vector<StepNode>& nodes_;
  const std::vector<StepEdge>& edges_;
  absl::flat_hash_map<NodeId, NodeId> last_member_;
};

// The category and the name.
std::pair<std::string_view, std::string_view> shown_as(Activity activity, const NodeLabels::Label& label) {
  if (activity == Activity::kStart) return {"Work of earlier steps", ""};
  if (activity == Activity::kLoading) return {"Data loading", ""};
  if (activity == Activity::kLaunch || activity == Activity::kQueue) return {"Launching", label.name};
  return {activity == Activity::kDelay ? "Between kernels" : label.category, label.name};
}

struct PathTotals {
  // By category and name, then by the rank that the path ran on.
  std::map<std::pair<std::string_view, std::string_view>, std::map<int64_t, Nanos>> times;
  int64_t walks = 0;
  std::set<std::optional<int64_t>> steps;
  std::map<std::pair<size_t, TrackId>, std::vector<Interval>> stretches;  // By profile and track.
};

PathTotals walk_steps(const JointGraph& joint, const std::vector<NodeLabels>& labels, bool lists_stretches) {
  const PathWalker walker(joint);
  PathTotals totals;
  absl::flat_hash_map<std::tuple<size_t, uint32_t, Activity>, Nanos> times;
  for (const JointGraph::Rank& shown : joint.ranks) {
    for (const size_t step : shown.shown) {
      ++totals.walks;
      totals.steps.insert(shown.steps[step].step.number);
      for (const PathPiece& piece : walker.walk_back(shown.steps[step])) {
        const size_t rank = joint.rank_of(piece.node);
        const uint32_t label = labels[rank].of_node[piece.node - joint.ranks[rank].first_node];
        times[{rank, label, piece.activity}] += piece.window.length();
        const std::optional<TrackId> track = labels[rank].labels[label].track;
        if (lists_stretches && track) totals.stretches[{rank, *track}].push_back(piece.window);
      }
    }
  }
  for (const auto& [key, time] : times) {
    const auto [rank, label, activity] = key;
    totals.times[shown_as(activity, labels[rank].labels[label])][joint.calls[rank].rank] += time;
  }
  return totals;
}

Table stretches_table(const JointGraph& joint, const std::vector<NodeLabels>& labels, const PathTotals& totals) {
  Table stretches{.name = "critical_stretches",
                  .title = "Stretches of the path",
                  .columns = {{"rank", Unit::kId, "Rank"},
                              {"capture", Unit::kId, "Capture"},
                              {"track_id", Unit::kId, "Track"},
                              {"start_ns", Unit::kNanos, "Start"},
                              {"time_ns", Unit::kNanos, "Time", kStretch}},
                  .note = "They are listed with --stretches, and the timeline draws them.",
                  .text_rows = totals.stretches.empty() ? 0U : 20U};
  for (const auto& [place, pieces] : totals.stretches) {
    const RankCalls& rank = joint.calls[place.first];
    const IntervalSet joined(pieces);
    for (const Interval window : joined.intervals())
      stretches.add_row(
          {rank.rank, rank.capture, place.second, window.start - labels[place.first].origin, window.length()});
  }
  stretches.sort({ascending("rank"), ascending("capture"), ascending("start_ns")});
  return stretches;
}

Report analyse_critical_path(const Request& request) {
  const auto [joint, labels] = read_joint_graph(request, Share::kSteadyOnAny, label_nodes);
  const PathTotals all = walk_steps(joint, labels, request.flag("stretches"));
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
  operators.columns.push_back({"rank", Unit::kId, "Mostly on rank", joint.ranks.size() > 1 ? 0U : kDetail});
  Table ranks{.name = "critical_ranks",
              .title = "The path by rank",
              .columns = figures,
              .text_rows = joint.ranks.size() > 1 ? 8U : 0U};
  ranks.columns.front() = {"rank", Unit::kId, "Rank"};
  std::map<std::string_view, Nanos> by_category;
  std::map<int64_t, Nanos> by_rank;
  Nanos total = 0;
  for (const auto& [key, on_ranks] : all.times) {
    for (const auto& [rank, time] : on_ranks) {
      by_category[key.first] += time;
      by_rank[rank] += time;
      total += time;
    }
  }
  // Rounded down, so that the rows never add up to more than the step.
  for (const auto& [key, on_ranks] : all.times) {
    Nanos time = 0;
    for (const auto& rank : on_ranks) time += rank.second;
    const int64_t most = std::ranges::max_element(on_ranks, {}, [](const auto& rank) { return rank.second; })->first;
    operators.add_row({text_or_null(key.second), key.first, time / all.walks, percent_of(time, total), most});
  }
  for (const auto& [category, time] : by_category)
    categories.add_row({category, time / all.walks, percent_of(time, total)});
  for (const auto& [rank, time] : by_rank) ranks.add_row({rank, time / all.walks, percent_of(time, total)});
  for (Table* table : {&operators, &categories, &ranks}) table->sort({descending("time_ns")});
  Report report{.tables = {operators, categories, ranks, stretches_table(joint, labels, all)},
                .warnings = unknown_group_warnings(request.run().path, joint.calls_in_unknown_groups)};
  if (total == 0) return report;
  report.facts = {{"Path", fmt::format("{} a step, over {}", request.time_text(1.0 * total / all.walks),
                                       counted(std::ssize(all.steps), "step"))}};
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
          .analyse = analyse_critical_path,
          .selects = Selects::kWholeSteps,
          .reads_whole_run = true};
}

}  // namespace opscope
