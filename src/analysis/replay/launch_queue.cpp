#include "analysis/replay/launch_queue.h"

#include <algorithm>
#include <numeric>

#include "base/adaptive_sort.h"
#include "base/median.h"
#include "model/runtime_calls.h"

namespace opscope {
namespace {

// CUDA's queue, for a recording in which it never fills.
constexpr int64_t kUsualLimit = 1024;
// What a call costs by itself, for a recording in which all of them wait.
constexpr Nanos kUsualLaunch = 5'000, kUsualGraphLaunch = 100'000;

struct Call {
  NodeId node = kNoNode;
  int64_t depth = 0;       // Launches that had not started when it returned, its own included.
  bool is_hidden = false;  // The file lacks some of the work that was ahead of it.
  bool is_graph = false;
  Nanos delay = 0;  // From its return to its work.
};

// The lower quartile: some calls wait even where the queue does not look full.
Nanos own_cost(std::vector<Nanos> lags, Nanos usual) {
  if (lags.empty()) return usual;
  const auto quartile = lags.begin() + std::ssize(lags) / 4;
  std::ranges::nth_element(lags, quartile);
  return *quartile;
}

}  // namespace

void add_launch_queue(const Profile& profile, std::vector<QueuedLaunch> launches, std::vector<Nanos> earlier,
                      StepGraph& graph) {
  if (launches.empty()) return;
  const std::vector<StepNode>& nodes = graph.nodes;
  adaptive_sort(launches.begin(), launches.end(),
                [&](QueuedLaunch a, QueuedLaunch b) { return nodes[a.call].time < nodes[b.call].time; });
  const int64_t count = std::ssize(launches), backlog = std::ssize(earlier);
  std::vector<Nanos> starts = std::move(earlier);
  for (const QueuedLaunch launch : launches) starts.push_back(nodes[launch.start].time);
  adaptive_sort(starts.begin(), starts.end(), std::less<>());
  const Nanos first_own_start = starts[backlog];

  std::vector<Call> calls;
  calls.reserve(count);
  int64_t started = 0, deepest = 0;
  for (int64_t index = 0; index < count; ++index) {
    const StepNode& call = nodes[launches[index].call];
    while (started < std::ssize(starts) && starts[started] <= call.time) ++started;
    calls.push_back({launches[index].call, backlog + index + 1 - started, call.time < first_own_start,
                     profile.class_of(call.span).role == CallRole::kGraphLaunch,
                     nodes[launches[index].start].time - call.time});
    deepest = std::max(deepest, calls.back().depth);
  }

  constexpr int64_t kShallowestLimit = 8, kSurelyFull = 1000;
  const auto is_at_limit = [&](const Call& call) {
    return deepest >= kShallowestLimit && 10 * call.depth >= 9 * deepest;
  };
  // Behind work that the file lacks the depth is unknown, but a call is no slower than its work is late.
  const auto is_behind = [&](const Call& call) {
    return call.is_hidden && call.delay > (call.is_graph ? 8 : 1) * graph.lag(call.node);
  };
  std::array<std::vector<Nanos>, 2> free_lags;  // Of kernels, and of graphs.
  for (const Call& call : calls) {
    if (!is_at_limit(call) && !is_behind(call)) free_lags[call.is_graph ? 1 : 0].push_back(graph.lag(call.node));
  }
  const std::array costs = {own_cost(free_lags[0], kUsualLaunch), own_cost(free_lags[1], kUsualGraphLaunch)};
  const auto cost_of = [&](const Call& call) { return costs[call.is_graph ? 1 : 0]; };
  Nanos at_limit = 0, their_cost = 0;
  for (const Call& call : calls) {
    at_limit += is_at_limit(call) ? graph.lag(call.node) : 0;
    their_cost += is_at_limit(call) ? cost_of(call) : 0;
  }
  const bool fills = deepest >= kSurelyFull || at_limit > 3 * their_cost;
  for (const Call& call : calls) {
    if (((fills && is_at_limit(call)) || is_behind(call)) && graph.lag(call.node) > 2 * cost_of(call))
      graph.set_lag(call.node, cost_of(call));
  }

  const bool is_limit_seen =
      fills && std::ranges::any_of(calls, [&](const Call& call) { return !call.is_hidden && is_at_limit(call); });
  const int64_t limit = is_limit_seen ? deepest : std::max(deepest, kUsualLimit);
  for (int64_t index = 0; index < count && limit <= count; ++index) {
    const bool wraps = index < limit;
    const NodeId room = launches[index - limit + (wraps ? count : 0)].start, call = launches[index].call;
    // Streams need not start their work in the order of its launch.
    if (wraps || nodes[room].time <= nodes[call].time)
      graph.edges.push_back(StepEdge{call, room, 0, Activity::kQueue, wraps});
  }
}

}  // namespace opscope
