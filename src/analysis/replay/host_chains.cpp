#include "analysis/replay/host_chains.h"

#include <algorithm>
#include <functional>
#include <set>
#include <span>
#include <tuple>

#include "analysis/time/stages.h"
#include "base/gallop.h"
#include "model/runtime_calls.h"

namespace opscope {
namespace {

// A shorter stretch is a thread's own doing.
constexpr Nanos kShortestWait = 50'000;

SpanRange spans_starting_in(const Spans& spans, SpanRange track, Interval window) {
  const auto first_from = [&](Nanos time) {
    return static_cast<SpanId>(
        std::lower_bound(spans.start.begin() + track.first, spans.start.begin() + track.last, time) -
        spans.start.begin());
  };
  return {first_from(window.start), first_from(window.end)};
}

class HostBuilder {
 public:
  HostBuilder(const Profile& profile, Interval window, StepGraph& graph)
      : profile_(profile),
        spans_(profile.timeline.spans),
        window_(window),
        graph_(graph),
        loading_(marked_time(profile.timeline, Stage::kDataLoader)),
        launches_(launching_spans(profile.timeline)) {
    for (const Collective& one : profile.collectives) {
      if (one.span != kNoSpan && !is_device_work(spans_.kind[one.span])) collectives_.insert(one.span);
    }
  }

  HostChains build() && {
    for (const TrackId track : threads_main_first()) add_thread(track);
    if (chains_.threads.empty()) return {};
    const Chain& main = chains_.threads.front();
    for (GraphStep& step : graph_.steps) {
      step.begin = main.node_at(graph_, step.step.host.start);
      step.finishes = {main.node_at(graph_, step.step.host.end)};
    }
    tie_threads();
    return std::move(chains_);
  }

 private:
  std::vector<TrackId> threads_main_first() const {
    std::vector<std::tuple<bool, size_t, TrackId>> ranked;
    const std::vector<Track>& tracks = profile_.timeline.tracks;
    for (TrackId track = 0; track < tracks.size(); ++track) {
      const SpanRange inside = spans_starting_in(spans_, tracks[track].spans, window_);
      if (tracks[track].kind != TrackKind::kThread || inside.size() == 0) continue;
      const bool has_steps =
          std::count(spans_.kind.begin() + inside.first, spans_.kind.begin() + inside.last, SpanKind::kStep) > 0;
      ranked.emplace_back(has_steps, is_backward_thread(inside) ? 0 : inside.size(), track);
    }
    std::ranges::sort(ranked, std::greater<>());
    std::vector<TrackId> threads;
    threads.reserve(ranked.size());
    for (const auto& one : ranked) threads.push_back(std::get<2>(one));
    return threads;
  }

  // Its first operator starts just where a mark of the backward pass does.
  bool is_backward_thread(SpanRange spans) const {
    const std::vector<StageMark>& marks = profile_.timeline.stage_marks;
    for (const SpanId id : spans) {
      if (spans_.kind[id] != SpanKind::kOperator) continue;
      const auto mark =
          std::ranges::lower_bound(marks, spans_.start[id], {}, [](const StageMark& one) { return one.window.start; });
      return spans_.cause[id] != kNoSpan ||
             (mark != marks.end() && mark->stage == Stage::kBackward && mark->window.start == spans_.start[id]);
    }
    return false;
  }

  void reach(Nanos time, SpanId span) {
    const Nanos from = graph_.nodes.back().time;
    time = std::max(time, from);
    const std::vector<Interval>& loads = loading_.intervals();
    while (next_load_ < loads.size() && loads[next_load_].end <= from) ++next_load_;
    const bool is_loading = loads_data_ && next_load_ < loads.size() && loads[next_load_].start <= from;
    const bool is_launch = span != kNoSpan && launches_[span] && spans_.kind[span] == SpanKind::kRuntime;
    graph_.add_node(time, span, is_loading ? Activity::kLoading : is_launch ? Activity::kLaunch : Activity::kHost);
  }

  // The main thread also gets a node at each edge of a step and of data loading, which need be no span of its own.
  void advance(Nanos time, SpanId span) {
    for (; !stops_.empty() && stops_.back() <= time; stops_.pop_back()) {
      if (stops_.back() < time && stops_.back() > graph_.nodes.back().time) reach(stops_.back(), span);
    }
    if (time > graph_.nodes.back().time) reach(time, span);
  }

  void add_thread(TrackId track) {
    const auto first = static_cast<NodeId>(graph_.nodes.size());
    loads_data_ = chains_.threads.empty();
    next_load_ = 0;
    if (loads_data_) {
      for (const GraphStep& step : graph_.steps)
        stops_.insert(stops_.end(), {step.step.host.start, step.step.host.end});
      const IntervalSet loads = loading_.clipped(window_);
      for (const Interval load : loads.intervals()) stops_.insert(stops_.end(), {load.start, load.end});
      std::ranges::sort(stops_, std::greater<>());
    }
    graph_.nodes.push_back(StepNode{window_.start});
    std::vector<SpanId> open;
    const auto close_until = [&](Nanos time) {
      for (; !open.empty() && spans_.end(open.back()) <= time; open.pop_back())
        advance(spans_.end(open.back()), open.back());
    };
    for (const SpanId id : spans_starting_in(spans_, profile_.timeline.tracks[track].spans, window_)) {
      if (spans_.start[id] < graph_.nodes.back().time || spans_.kind[id] == SpanKind::kInstant) continue;
      close_until(spans_.start[id]);
      advance(spans_.start[id], open.empty() ? kNoSpan : open.back());
      add_span(id, open);
    }
    close_until(kLatestTime);
    if (loads_data_) advance(window_.end, kNoSpan);
    stops_.clear();
    chains_.threads.push_back({track, first, static_cast<NodeId>(graph_.nodes.size())});
  }

  // What may be a wait is one stretch, whatever is nested in it.
  void add_span(SpanId id, std::vector<SpanId>& open) {
    const bool is_call =
        spans_.kind[id] == SpanKind::kRuntime && (launches_[id] || waits_for_device(profile_.class_of(id).role));
    if (!is_call && !collectives_.contains(id)) return open.push_back(id);
    advance(spans_.end(id), id);
    if (graph_.nodes.back().span != id) return;
    is_call ? chains_.calls.push_back(graph_.nodes.size() - 1)
            : void(graph_.collective_ends[id] = graph_.nodes.size() - 1);
  }

  bool is_between_operators(const StepNode& node) const {
    return node.span == kNoSpan ||
           (spans_.kind[node.span] != SpanKind::kOperator && spans_.kind[node.span] != SpanKind::kRuntime);
  }

  void wait_for(NodeId waiter, NodeId awaited) {
    const Nanos lag = graph_.nodes[waiter].time - graph_.nodes[awaited].time;
    graph_.edges.push_back(StepEdge{waiter, awaited, lag});
    graph_.shorten_lag(waiter, std::min(lag, kShortestWait));
  }

  // The latest node of those chains within the stretch that ends at `waiter`.
  NodeId latest_during(NodeId waiter, const std::vector<Chain>& chains) const {
    NodeId latest = kNoNode;
    for (const Chain& chain : chains) {
      if (chain.first <= waiter && waiter < chain.last) continue;
      const Nanos now = graph_.nodes[waiter].time;
      NodeId node = chain.node_at(graph_, now);
      // A thread that wakes at this very instant is the one that waited.
      if (node != kNoNode && is_between_operators(graph_.nodes[node])) node = chain.node_at(graph_, now - 1);
      if (node == kNoNode || graph_.nodes[node].time <= graph_.nodes[waiter - 1].time) continue;
      if (latest == kNoNode || graph_.nodes[node].time > graph_.nodes[latest].time) latest = node;
    }
    return latest;
  }

  // The main and the backward threads take turns, and hand work to all others. They wait for those only to end a
  // collective.
  void tie_threads() {
    std::vector<Chain> drivers, communicators;
    for (const Chain& chain : chains_.threads) {
      const SpanRange own = spans_starting_in(spans_, profile_.timeline.tracks[chain.track].spans, window_);
      const auto collective = collectives_.lower_bound(own.first);
      if (drivers.empty() || is_backward_thread(own)) {
        drivers.push_back(chain);
      } else if (collective != collectives_.end() && *collective < own.last) {
        communicators.push_back(chain);
      }
    }
    for (const Chain& chain : chains_.threads) {
      const bool is_main = chain.first == drivers.front().first,
                 drives = std::ranges::count(drivers, chain.first, &Chain::first) > 0;
      for (NodeId id = chain.first + 1; id < chain.last; ++id) {
        const StepNode& node = graph_.nodes[id];
        if (drives ? graph_.lag(id) < kShortestWait || node.activity == Activity::kLoading ||
                         collectives_.contains(node.span)
                   : node.span != kNoSpan)
          continue;
        const auto ends_soon_after = [&](NodeId other) {
          return other != kNoNode && 2 * (node.time - graph_.nodes[other].time) < node.time - graph_.nodes[id - 1].time;
        };
        const bool is_idle = is_between_operators(node);
        const NodeId driver = latest_during(id, drivers),
                     collective = drives && is_idle ? latest_during(id, communicators) : kNoNode;
        if (driver != kNoNode && (!is_main ? is_idle
                                           : ends_soon_after(driver) && (is_idle || spans_.self_time[node.span] ==
                                                                                        spans_.duration[node.span])))
          wait_for(id, driver);
        if (ends_soon_after(collective) && collectives_.contains(graph_.nodes[collective].span))
          wait_for(id, collective);
      }
    }
  }

  const Profile& profile_;
  const Spans& spans_;
  Interval window_;
  StepGraph& graph_;
  IntervalSet loading_;
  std::vector<bool> launches_;
  std::set<SpanId> collectives_;
  HostChains chains_;
  std::vector<Nanos> stops_;  // Latest first.
  bool loads_data_ = false;
  size_t next_load_ = 0;
};

}  // namespace

NodeId Chain::node_at(const StepGraph& graph, Nanos time, NodeId near) const {
  const size_t count =
      gallop(std::span(graph.nodes).subspan(first, last - first), near >= first && near < last ? near - first : 0,
             [&](const StepNode& node) { return node.time <= time; });
  return count == 0 ? kNoNode : first + count - 1;
}

NodeId HostChains::start_of(const StepGraph& graph, const Spans& spans, SpanId span, NodeId near) const {
  const auto chain = span == kNoSpan ? threads.end() : std::ranges::find(threads, spans.track[span], &Chain::track);
  return chain == threads.end() ? kNoNode : chain->node_at(graph, spans.start[span], near);
}

HostChains add_host_chains(const Profile& profile, Interval window, StepGraph& graph) {
  return HostBuilder(profile, window, graph).build();
}

}  // namespace opscope
