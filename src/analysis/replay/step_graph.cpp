#include "analysis/replay/step_graph.h"

#include <algorithm>

#include "analysis/replay/host_chains.h"
#include "analysis/replay/launch_queue.h"
#include "base/adaptive_sort.h"
#include "base/gallop.h"
#include "base/median.h"
#include "model/runtime_calls.h"

namespace opscope {
namespace {

// A device takes up queued work within the first, and work on an empty queue within about the second.
constexpr Nanos kHandover = 1000, kLaunchLatency = 8000;
// Work that starts later than this after it could have has waited for something else.
constexpr Nanos kHeldBack = 30'000;

constexpr size_t kMostStreams = 16;

// After a stream's first node come the start and the end of each piece of work.
struct Stream {
  Chain chain;
  int64_t device = 0;
  std::vector<SpanId> work;

  NodeId end_node(size_t index) const { return chain.first + 2 * index + 2; }
};

class DeviceBuilder {
 public:
  DeviceBuilder(const Scope& scope, Interval window, const HostChains& host, StepGraph& graph)
      : profile_(scope.profile()), spans_(scope.spans()), scope_(scope), window_(window), host_(host), graph_(graph) {}

  void build() {
    const std::vector<Track>& tracks = profile_.timeline.tracks;
    for (TrackId track = 0; track < tracks.size(); ++track) {
      if (tracks[track].kind == TrackKind::kStream) add_stream(track);
    }
    index_streams();
    for (const Stream& stream : streams_) {
      for (size_t index = 0; index < stream.work.size(); ++index) tie_start(stream, index);
    }
    add_event_waits();
    adaptive_sort(launched_.begin(), launched_.end(), std::less<>());
    const NodeId closing = closing_wait();
    for (const NodeId call : host_.calls) tie_call(call, call != closing);
    for (auto& [device, launches] : queued_)
      add_launch_queue(profile_, std::move(launches), std::move(earlier_[device]), graph_);
    for (const Collective& one : profile_.collectives) {
      if (const NodeId end = end_of(one.span); end != kNoNode) graph_.collective_ends[one.span] = end;
    }
  }

 private:
  void add_stream(TrackId track) {
    const Track& recorded = profile_.timeline.tracks[track];
    Stream stream{{track, static_cast<NodeId>(graph_.nodes.size())}, recorded.device.value_or(0)};
    std::optional<Nanos> earlier_end;
    SpanId last_launch = kNoSpan;
    for (const SpanId id : recorded.spans) {
      if (!is_device_work(spans_.kind[id])) continue;
      const Nanos anchor = scope_.anchor(id);
      if (window_.contains(anchor) || (anchor == window_.end && !scope_.has_steps())) stream.work.push_back(id);
      if (anchor >= window_.start || !stream.work.empty() || spans_.end(id) <= window_.start) continue;
      earlier_end = std::max(earlier_end.value_or(kUnknown), spans_.end(id));
      if (spans_.cause[id] == kNoSpan || std::exchange(last_launch, spans_.cause[id]) != last_launch)
        earlier_[stream.device].push_back(spans_.start[id]);
    }
    if (stream.work.empty()) return;
    // The earlier work that kept the device busy may be missing from the file.
    const Nanos free_from = std::max(earlier_end.value_or(window_.start), graph_.steps.front().step.period.start);
    graph_.nodes.push_back(StepNode{std::min(free_from, spans_.start[stream.work.front()])});
    size_t step = 0;
    for (const SpanId id : stream.work) {
      graph_.add_node(spans_.start[id], id, Activity::kDelay);
      graph_.add_node(spans_.end(id), id, Activity::kDevice);
      const Nanos anchor = scope_.anchor(id);
      while (step + 1 < graph_.steps.size() && graph_.steps[step + 1].step.host.start <= anchor) ++step;
      std::vector<NodeId>& finishes = graph_.steps[step].finishes;
      if (anchor > graph_.steps[step].step.host.end) continue;
      if (finishes.empty() || finishes.back() < stream.chain.first) finishes.emplace_back();
      finishes.back() = graph_.nodes.size() - 1;
    }
    stream.chain.last = graph_.nodes.size();
    streams_.push_back(std::move(stream));
  }

  void index_streams() {
    for (const Stream& stream : streams_) {
      all_streams_.push_back(&stream);
      for (const SpanId id : streams_.size() > kMostStreams ? stream.work : std::vector<SpanId>())
        ends_.emplace_back(spans_.end(id), &stream);
    }
    std::ranges::sort(ends_);
  }

  // The streams that something at this time may have waited for: all, or of very many those that ran last.
  const std::vector<const Stream*>& streams_at(Nanos time) {
    if (ends_.empty()) return all_streams_;
    all_streams_.clear();
    const auto after = std::ranges::upper_bound(ends_, time, {}, &std::pair<Nanos, const Stream*>::first);
    for (auto end = after - std::min<ptrdiff_t>(after - ends_.begin(), kMostStreams); end != after; ++end) {
      if (std::ranges::count(all_streams_, end->second) == 0) all_streams_.push_back(end->second);
    }
    return all_streams_;
  }

  const Stream* stream_on(std::optional<TrackId> track) const {
    const auto found =
        std::ranges::lower_bound(streams_, track.value_or(0), {}, [](const Stream& one) { return one.chain.track; });
    return found != streams_.end() && found->chain.track == track ? &*found : nullptr;
  }

  NodeId end_of(SpanId work) const {
    const Stream* stream = work == kNoSpan ? nullptr : stream_on(spans_.track[work]);
    if (stream == nullptr) return kNoNode;
    const auto found = std::ranges::lower_bound(stream->work, work);
    return found != stream->work.end() && *found == work ? stream->end_node(found - stream->work.begin()) : kNoNode;
  }

  // The end of the stream's last work that was launched by one time and had ended by another.
  // Work without a launch in the profile was launched before it.
  NodeId last_done(const Stream& stream, Nanos launched_by, Nanos ended_by) const {
    const auto after = std::ranges::partition_point(stream.work, [&](SpanId id) {
      return spans_.end(id) <= ended_by && (spans_.cause[id] == kNoSpan || scope_.anchor(id) <= launched_by);
    });
    return after == stream.work.begin() ? kNoNode : stream.end_node(after - 1 - stream.work.begin());
  }

  Nanos time_of(NodeId node) const { return node == kNoNode ? -kLatestTime : graph_.nodes[node].time; }

  void tie_start(const Stream& stream, size_t index) {
    const SpanId work = stream.work[index], call = spans_.cause[work];
    const NodeId start = stream.end_node(index) - 1,
                 launch = latest_launch_ = host_.start_of(graph_, spans_, call, latest_launch_);
    const Nanos time = spans_.start[work], free = time_of(start - 1);
    Nanos launched = launch == kNoNode ? -kLatestTime : std::min(spans_.end(call), time);
    const bool call_blocks = launched == time && time - spans_.start[call] > kHeldBack;
    // A collective takes what was computed before it, and work that is held back waits for another stream.
    const bool is_held = time - std::max(free, launched) > kHeldBack,
               communicates = spans_.kind[work] == SpanKind::kCommunication;
    NodeId other = kNoNode;
    if (is_held || communicates || call_blocks) {
      for (const Stream* beside : streams_at(time)) {
        if (beside == &stream || beside->device != stream.device) continue;
        const NodeId done = last_done(*beside, launch == kNoNode ? time : spans_.start[call], time);
        if (time_of(done) > time_of(other)) other = done;
      }
    }
    // A copy that blocks its call and follows closely on other work was queued behind that work.
    if (call_blocks && time - std::max(free, time_of(other)) < kHeldBack) launched = spans_.start[call];
    const bool waits_for_other = time_of(other) > std::max(free, launched),
               waits_for_launch = !waits_for_other && launched > free;
    if (other != kNoNode && (waits_for_other || communicates)) {
      graph_.edges.push_back(
          StepEdge{start, other, waits_for_other ? time - time_of(other) : std::min(time - time_of(other), kHandover),
                   Activity::kDelay});
    }
    if (launch != kNoNode) {
      graph_.edges.push_back(StepEdge{
          start, launch, waits_for_launch ? time - time_of(launch) : std::min(time - time_of(launch), kLaunchLatency),
          Activity::kLaunch});
      launched_.emplace_back(call, start + 1);
    }
    if (waits_for_other || waits_for_launch) graph_.shorten_lag(start, kHandover);
  }

  // Where the profile says which work a stream waits for, that holds even though it did not bind this time.
  void add_event_waits() {
    const Timeline& timeline = profile_.timeline;
    for (const Flow& flow : timeline.flows) {
      const NodeId awaited = spans_.kind[flow.to] == SpanKind::kSync ? end_of(flow.from) : kNoNode;
      if (awaited == kNoNode) continue;
      const Stream* stream = stream_on(timeline.twin_of(spans_.track[flow.to], TrackKind::kStream));
      if (stream == nullptr) continue;
      const auto next = std::ranges::partition_point(
          stream->work, [&](SpanId id) { return scope_.anchor(id) < spans_.start[flow.to]; });
      if (next != stream->work.end() && spans_.start[*next] >= time_of(awaited))
        graph_.edges.push_back(
            StepEdge{stream->end_node(next - stream->work.begin()) - 1, awaited, 0, Activity::kDelay});
    }
  }

  // A profiler waits for the device when it stops, which may be within the last step. The job itself does not.
  NodeId closing_wait() const {
    const std::vector<GraphStep>& steps = graph_.steps;
    if (steps.size() < 2 || steps.back().step.number != scope_.all_steps().back().number) return kNoNode;
    const auto last_calls = [&](const GraphStep& step) {
      std::array<NodeId, 2> last = {kNoNode, kNoNode};
      for (const NodeId call : host_.calls) {
        if (!step.step.host.contains(time_of(call - 1)) || time_of(call) < time_of(last[0])) continue;
        last = {call, last[0]};
      }
      return last;
    };
    const auto name_of = [&](NodeId call) { return call == kNoNode ? "" : profile_.name_of(graph_.nodes[call].span); };
    const std::array<NodeId, 2> own = last_calls(steps.back()), usual = last_calls(steps[steps.size() - 2]);
    const bool is_extra = name_of(own[0]) != name_of(usual[0]) && name_of(own[1]) == name_of(usual[0]);
    if (!is_extra || own[0] == kNoNode) return kNoNode;
    return profile_.class_of(graph_.nodes[own[0]].span).role == CallRole::kSynchronize ? own[0] : kNoNode;
  }

  // A synchronising call waits for all that was launched, and a copy or a kernel that ends within its call for itself.
  // Any other launch joins the queue.
  void tie_call(NodeId call, bool keeps_waiting) {
    const StepNode& node = graph_.nodes[call];
    const Nanos begin = time_of(call - 1);
    NodeId first_end = kNoNode;
    next_launched_ = gallop(launched_, next_launched_, [&](const auto& one) { return one.first < node.span; });
    for (auto own = launched_.begin() + next_launched_; own != launched_.end() && own->first == node.span; ++own) {
      if (first_end == kNoNode || time_of(own->second - 1) < time_of(first_end - 1)) first_end = own->second;
    }
    std::vector<NodeId> awaited;
    if (first_end != kNoNode && time_of(first_end) <= node.time) {
      awaited = {first_end};
    } else if (first_end != kNoNode) {
      queued_[profile_.timeline.track_of(graph_.nodes[first_end].span).device.value_or(0)].push_back(
          {call, first_end - 1});
    } else if (waits_for_device(profile_.class_of(node.span).role)) {
      for (const Stream* stream : streams_at(node.time)) {
        const NodeId done = last_done(*stream, begin, node.time);
        // Before a stream's first work, it is the work of the steps before that the call waits for.
        if (done != kNoNode || time_of(stream->chain.first) <= node.time)
          awaited.push_back(done != kNoNode ? done : stream->chain.first);
      }
    }
    if (awaited.empty()) return;
    const NodeId last = std::ranges::max(awaited, {}, [&](NodeId one) { return time_of(one); });
    const bool has_waited = time_of(last) > begin;
    if (!keeps_waiting) awaited.clear();
    for (const NodeId one : awaited)
      graph_.edges.push_back(StepEdge{call, one, one == last && has_waited ? node.time - time_of(one) : 0});
    if (has_waited) graph_.shorten_lag(call, node.time - time_of(last));
  }

  const Profile& profile_;
  const Spans& spans_;
  const Scope& scope_;
  Interval window_;
  const HostChains& host_;
  StepGraph& graph_;
  NodeId latest_launch_ = kNoNode;
  size_t next_launched_ = 0;
  std::vector<Stream> streams_;  // By track.
  std::vector<const Stream*> all_streams_;
  std::vector<std::pair<Nanos, const Stream*>> ends_;    // Of all work, where there are very many streams.
  std::map<int64_t, std::vector<QueuedLaunch>> queued_;  // By device.
  std::map<int64_t, std::vector<Nanos>> earlier_;        // The starts of earlier launches' work, likewise.
  std::vector<std::pair<SpanId, NodeId>> launched_;      // A call, and the end of its work.
};

// Where the device runs on after the last step and yet no step ever began late, the job waits between its steps.
bool runs_on_into_next_step(const std::vector<TimedStep>& steps) {
  const TimedStep& last = steps.back();
  return last.period.end - last.host.end <= last.period.length() / 100 ||
         std::ranges::any_of(steps, [](const TimedStep& step) { return step.period.start > step.host.start; });
}

Nanos usual_time_between(const std::vector<TimedStep>& steps) {
  std::vector<Nanos> times;
  for (size_t index = 1; index < steps.size(); ++index)
    times.push_back(std::max<Nanos>(steps[index].host.start - steps[index - 1].host.end, 0));
  return times.empty() ? 0 : lower_median(std::move(times));
}

StepGraph build_step_graph(const Scope& scope, const std::vector<TimedStep>& steps) {
  const Profile& profile = scope.profile();
  StepGraph graph;
  if (steps.empty() || profile.lacks_kernels) return graph;
  Interval window = steps.front().host;
  for (const TimedStep& step : steps) {
    graph.steps.push_back({step});
    window = hull(window, step.host);
  }
  if (2 * window.length() > profile.timeline.extent.length())
    graph.nodes.reserve(2 * profile.timeline.spans.size() + 4 * steps.size());
  const HostChains host = add_host_chains(profile, window, graph);
  const size_t host_nodes = graph.nodes.size();
  DeviceBuilder(scope, window, host, graph).build();
  adaptive_sort(graph.edges.begin(), graph.edges.end(),
                [](const StepEdge& a, const StepEdge& b) { return a.to < b.to; });
  std::erase_if(graph.steps, [](const GraphStep& step) { return step.finishes.empty(); });

  // Without launches nothing would tie the device to the host from one round to the next.
  const bool is_tied = graph.nodes.size() == host_nodes || std::ranges::any_of(graph.edges, [](const StepEdge& edge) {
                         return edge.activity == Activity::kLaunch;
                       });
  graph.repeats = steps.front().number && !host.threads.empty() && is_tied && runs_on_into_next_step(steps);
  if (!host.threads.empty()) graph.set_lag(host.threads.front().first, usual_time_between(steps));
  return graph;
}

}  // namespace

std::shared_ptr<const StepGraph> step_graph(const Scope& scope, const std::vector<TimedStep>& steps) {
  return scope.shared_result(steps, [&] { return std::make_shared<const StepGraph>(build_step_graph(scope, steps)); });
}

std::vector<TimedStep> steps_to_replay(const Scope& scope, const std::vector<TimedStep>& wanted) {
  if (!scope.has_steps()) return wanted;
  const auto is_needed = [&](const TimedStep& step) {
    return step.state == StepState::kSteady ||
           (!wanted.empty() && (step.number == wanted.front().number || step.number == wanted.back().number));
  };
  const std::vector<TimedStep>& all = scope.all_steps();
  return {std::ranges::find_if(all, is_needed), std::find_if(all.rbegin(), all.rend(), is_needed).base()};
}

}  // namespace opscope
