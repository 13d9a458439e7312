#include "analysis/replay/schedule.h"

#include <algorithm>
#include <cmath>

#include "base/gallop.h"
#include "base/median.h"

namespace opscope {
namespace {

// What is nested in a host span follows it directly.
void scale_spans(const Spans& spans, SpanId id, float fraction, std::vector<float>& fractions) {
  fractions[id] = fractions[id] == 1 ? fraction : std::min(fractions[id], fraction);
  if (is_device_work(spans.kind[id])) return;
  for (SpanId inner = id + 1;
       inner < spans.size() && spans.track[inner] == spans.track[id] && spans.start[inner] < spans.end(id); ++inner) {
    fractions[inner] = fractions[inner] == 1 ? fraction : std::min(fractions[inner], fraction);
  }
}

Nanos scaled_lag(Nanos lag, float fraction) {
  return fraction == 1 || lag < 0 ? lag : std::llround(std::min(static_cast<double>(lag) * fraction, 1e16));
}

// What is left of the lag of a stretch, without the time that is taken out.
float left_of(Nanos lag, Interval stretch, const IntervalSet& taken) {
  if (lag <= 0 || taken.empty()) return 1;
  return static_cast<float>(std::max(0.0, 1 - static_cast<double>(taken.clipped(stretch).length()) / lag));
}

}  // namespace

Lags lags_under(const Change& change, const StepGraph& graph, const Profile& profile) {
  const Spans& spans = profile.timeline.spans;
  std::vector<float> of_span(spans.size(), 1), unblocked(change.unblocked.empty() ? 0 : spans.size(), 1);
  for (const Scaled& one : change.operators) scale_spans(spans, one.span, static_cast<float>(one.fraction), of_span);
  for (SpanId id = 0; !change.operators.empty() && id < spans.size(); ++id) {
    if (is_device_work(spans.kind[id]) && spans.cause[id] != kNoSpan) of_span[id] = of_span[spans.cause[id]];
  }
  for (const Scaled& one : change.spans) scale_spans(spans, one.span, static_cast<float>(one.fraction), of_span);
  for (const Scaled& one : change.on_other_device) of_span[one.span] *= static_cast<float>(one.fraction);
  for (const SpanId id : change.unblocked) scale_spans(spans, id, 0, unblocked);
  const auto fraction_of = [&](NodeId id) {
    const StepNode& node = graph.nodes[id];
    float fraction = node.span == kNoSpan ? 1 : of_span[node.span];
    if (node.activity == Activity::kDelay) fraction = fraction == 0 ? 0 : 1;
    if (node.activity == Activity::kLoading) fraction *= change.data_loading;
    if (node.activity == Activity::kLaunch || node.activity == Activity::kDelay) fraction *= change.launch_overhead;
    if (!change.host_time.empty() &&
        (node.activity == Activity::kHost || node.activity == Activity::kLoading || node.activity == Activity::kLaunch))
      fraction *= left_of(graph.lag(id), {graph.nodes[id - 1].time, node.time}, change.host_time);
    return fraction;
  };
  Lags lags{parallel_column(graph.nodes.size(), fraction_of), std::vector<float>(graph.edges.size(), 1)};
  for (size_t id = 0; id < graph.edges.size(); ++id) {
    const StepEdge& edge = graph.edges[id];
    const SpanId span = graph.nodes[edge.to].span;
    if (edge.activity != Activity::kWait) {
      lags.edges[id] = edge.activity == Activity::kLaunch ? lags.nodes[edge.to] : 1;
    } else if (span != kNoSpan && (of_span[span] == 0 || (!unblocked.empty() && unblocked[span] == 0))) {
      lags.edges[id] = -1;
    } else if (graph.nodes[edge.to].activity == Activity::kLoading) {
      lags.edges[id] = static_cast<float>(change.data_loading);
    }
    const Nanos end = graph.nodes[edge.to].time;
    if (edge.activity != Activity::kDelay && lags.edges[id] > 0)
      lags.edges[id] *= left_of(edge.lag, {end - edge.lag, end}, change.host_time);
  }
  return lags;
}

int rounds_for(const StepGraph& graph, size_t steps) {
  return !graph.repeats ? 1 : steps >= 8 ? 2 : steps >= 3 ? 3 : 5;
}

void KeptNodes::count() {
  for (Word& word : words_) word.before = std::exchange(size_, size_ + std::popcount(word.bits));
}

Schedule::Schedule(const StepGraph& graph, int rounds, const std::vector<GraphStep>& timed,
                   std::vector<Rendezvous> collectives)
    : graph_(graph), rounds_(rounds), collectives_(std::move(collectives)), kept_(graph.nodes.size()) {
  for (size_t index = 0; index < collectives_.size(); ++index) {
    for (const auto& member : collectives_[index].members) collective_of_[member.first] = {index, member.second};
  }
  find_order();
  for (size_t chain = 1; chain < starts_.size(); ++chain) looked_back_to_.push_back(starts_[chain] - 1);
  for (const StepEdge& edge : graph.edges) {
    if (edge.is_from_last_round) looked_back_to_.push_back(edge.from);
  }
  for (const GraphStep& step : graph.steps) std::ranges::copy(step.finishes, std::back_inserter(looked_back_to_));
  choose_kept(timed);
}

void Schedule::choose_kept(const std::vector<GraphStep>& timed) {
  for (const NodeId id : looked_back_to_) kept_.add(id);
  for (size_t chain = 0; chain + 1 < starts_.size(); ++chain) kept_.add(starts_[chain]);
  for (const Stretch stretch : order_) kept_.add(stretch.last - 1);
  for (const StepEdge& edge : graph_.edges) {
    kept_.add(edge.from);
    kept_.add(edge.to);
  }
  for (const auto& member : collective_of_) {
    kept_.add(member.first - 1);
    kept_.add(member.first);
  }
  for (const GraphStep& step : timed) {
    if (step.begin != kNoNode) kept_.add(step.begin);
    for (const NodeId id : step.finishes) kept_.add(id);
  }
  kept_.count();
}

size_t Schedule::first_edge_to(NodeId node, size_t near) const {
  return gallop(graph_.edges, near, [&](const StepEdge& edge) { return edge.to < node; });
}

// Each chain runs on until it needs a node that another has yet to reach. Clocks that disagree can close a cycle; the
// node that is needed then counts as recorded.
void Schedule::find_order() {
  std::vector<NodeId>& starts = starts_;
  for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
    if (graph_.nodes[id].activity == Activity::kStart) starts.push_back(id);
  }
  std::vector<NodeId> reached = starts;
  std::vector<bool> is_waiting(starts.size());
  starts.push_back(graph_.nodes.size());
  const auto chain_of = [&](NodeId node) { return std::ranges::upper_bound(starts, node) - starts.begin() - 1; };
  std::vector<size_t> arrived(collectives_.size());  // So that no member is looked at twice.
  std::vector<size_t> next_edge(reached.size());
  const auto needed_by = [&](NodeId node, size_t& near) {
    const auto is_due = [&](NodeId other) {
      const size_t chain = chain_of(other);
      has_cycle_ |= reached[chain] <= other && is_waiting[chain];
      return reached[chain] <= other && !is_waiting[chain];
    };
    if (near < graph_.edges.size() && graph_.edges[near].to < node) near = first_edge_to(node, near);
    for (size_t edge = near; edge < graph_.edges.size() && graph_.edges[edge].to == node; ++edge) {
      if (!graph_.edges[edge].is_from_last_round && is_due(graph_.edges[edge].from)) return graph_.edges[edge].from;
    }
    if (const auto found = collectives_.empty() ? collective_of_.end() : collective_of_.find(node);
        found != collective_of_.end()) {
      const auto& members = collectives_[found->second.collective].members;
      for (size_t& next = arrived[found->second.collective]; next < members.size(); ++next) {
        if (is_due(members[next].first - 1)) return members[next].first - 1;
      }
    }
    return kNoNode;
  };
  const auto next_that_may_wait = [&](NodeId node, size_t edge) {
    if (!collectives_.empty()) return node + 1;
    while (edge < graph_.edges.size() && graph_.edges[edge].to <= node) ++edge;
    return edge < graph_.edges.size() ? graph_.edges[edge].to : kNoNode;
  };
  for (size_t chain = 0; chain < reached.size(); ++chain) {
    for (std::vector<NodeId> goals = {starts[chain + 1] - 1}; !goals.empty();) {
      const size_t own = chain_of(goals.back());
      const NodeId first = reached[own];
      const auto first_edge = static_cast<uint32_t>(first_edge_to(first, next_edge[own]));
      NodeId needed = kNoNode;
      is_waiting[own] = true;
      while (reached[own] <= goals.back() && (needed = needed_by(reached[own], next_edge[own])) == kNoNode)
        reached[own] = std::min(next_that_may_wait(reached[own], next_edge[own]), goals.back() + 1);
      if (reached[own] > first) order_.push_back({first, reached[own], first_edge});
      is_waiting[own] = needed != kNoNode;
      needed != kNoNode ? goals.push_back(needed) : goals.pop_back();
    }
  }
}

// Only how much sooner or later each member arrives counts, so the members' clocks need not agree.
Nanos Schedule::collective_end(NodeId end, Member own, const NodeTimes& times, float fraction, bool by_median,
                               std::optional<Nanos>& shift) const {
  if (!shift) {
    std::vector<Nanos> arrivals;
    for (const auto& [member, waited] : collectives_[own.collective].members)
      arrivals.push_back(times.at(member - 1) - graph_.nodes[member - 1].time - waited);
    shift = by_median ? lower_median(arrivals) : std::ranges::max(arrivals);
  }
  const Nanos transfer = graph_.lag(end) - own.waited;
  return fraction == 0 ? times.at(end - 1)
                       : graph_.nodes[end].time + *shift - transfer + scaled_lag(transfer, fraction);
}

NodeTimes Schedule::times(const Lags& lags, bool by_median) const {
  const std::vector<StepNode>& nodes = graph_.nodes;
  NodeTimes times{kept_, std::vector<Nanos>(kept_.size())};
  for (int round = 0; round < rounds_; ++round) {
    for (size_t index = 0; round > 0 && index < looked_back_to_.size(); ++index)
      times.before[looked_back_to_[index]] = times.at(looked_back_to_[index]);
    for (size_t chain = 0; chain + 1 < starts_.size(); ++chain) {
      const NodeId first = starts_[chain], last = starts_[chain + 1] - 1;
      // A stream of a job that repeats starts empty: only its launches hold its first work back.
      const bool starts_empty = rounds_ > 1 && last > first && nodes[first + 1].activity == Activity::kDelay;
      const Nanos shift = round > 0 ? times.before[last] + graph_.lag(first) - nodes[first].time : 0;
      // Until it is reached, a node counts as recorded.
      const size_t place = kept_.place_of(first);
      Nanos* next = &times.of_kept[place];
      kept_.for_each(first, (has_cycle_ ? last : first) + 1,
                     [&](NodeId id) { *next++ = std::min(nodes[id].time + shift, kLatestTime); });
      if (round == 0 && starts_empty) times.of_kept[place] = emptied_at(first);
    }
    play_round(lags, by_median, times);
  }
  return times;
}

// When the first work of a stream was launched, if that is before the stream was free.
Nanos Schedule::emptied_at(NodeId stream) const {
  Nanos time = graph_.nodes[stream].time;
  for (size_t edge = first_edge_to(stream + 1); edge < first_edge_to(stream + 2, edge); ++edge) {
    if (graph_.edges[edge].activity == Activity::kLaunch)
      time = std::min(time, graph_.nodes[graph_.edges[edge].from].time);
  }
  return time;
}

void Schedule::play_round(const Lags& lags, bool by_median, NodeTimes& times) const {
  std::vector<std::optional<Nanos>> shifts(collectives_.size());
  const StepNode* const nodes = graph_.nodes.data();
  const float* const fractions = lags.nodes.empty() ? nullptr : lags.nodes.data();
  for (const Stretch stretch : order_) {
    size_t edge = stretch.first_edge;
    const NodeId first = stretch.first + (graph_.nodes[stretch.first].activity == Activity::kStart ? 1 : 0);
    size_t place = kept_.place_of(first - 1);
    Nanos time = times.of_kept[place];
    for (NodeId id = first; id < stretch.last; ++id) {
      const StepNode& node = nodes[id];
      const float fraction = fractions == nullptr ? 1 : fractions[id];
      const Nanos lag = node.own_lag == 0 ? node.time - nodes[id - 1].time : graph_.lag(id);
      time = std::min(time + scaled_lag(lag, fraction), kLatestTime);
      if (!kept_.contains(id)) continue;
      for (; edge < graph_.edges.size() && graph_.edges[edge].to <= id; ++edge) {
        const float kept = lags.edges.empty() ? 1 : lags.edges[edge];
        const StepEdge& one = graph_.edges[edge];
        if (one.to != id || kept < 0 || (one.is_from_last_round && times.before.empty())) continue;
        const Nanos from = one.is_from_last_round ? times.before[one.from] : times.at(one.from);
        time = std::max(time, from + scaled_lag(one.lag, kept));
      }
      const auto found = collectives_.empty() ? collective_of_.end() : collective_of_.find(id);
      if (found != collective_of_.end())
        time = collective_end(id, found->second, times, fraction, by_median, shifts[found->second.collective]);
      times.of_kept[++place] = time;
    }
  }
}

std::vector<Nanos> step_times(const std::vector<GraphStep>& steps, const NodeTimes& times) {
  if (steps.empty()) return {};
  const auto finish = [](const GraphStep& step, const auto& of_nodes) {
    return of_nodes.at(std::ranges::max(step.finishes, {}, [&](NodeId id) { return of_nodes.at(id); }));
  };
  Nanos done = times.before.empty() ? steps.front().step.period.start : finish(steps.back(), times.before);
  Nanos recorded_done = steps.front().step.period.start;
  std::vector<Nanos> lengths;
  for (const GraphStep& step : steps) {
    // Without a host, the time between steps is as recorded.
    const Nanos begin =
        step.begin != kNoNode ? std::max(done, times.at(step.begin)) : done + (step.step.period.start - recorded_done);
    done = std::max(begin, finish(step, times));
    recorded_done = step.step.period.end;
    lengths.push_back(done - begin);
  }
  return lengths;
}

std::vector<size_t> places_of(const std::vector<TimedStep>& wanted, const std::vector<GraphStep>& steps) {
  std::vector<size_t> places;
  for (const TimedStep& step : wanted) {
    auto found =
        std::ranges::lower_bound(steps, step.host.start, {}, [](const GraphStep& one) { return one.step.host.start; });
    while (found != steps.end() && found->step.host.start == step.host.start && found->step.number != step.number)
      ++found;
    if (found != steps.end() && found->step.number == step.number) places.push_back(found - steps.begin());
  }
  return places;
}

}  // namespace opscope
