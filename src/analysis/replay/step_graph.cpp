#include "analysis/replay/step_graph.h"

#include <algorithm>

#include "analysis/idle/gaps.h"
#include "analysis/replay/host_chains.h"

namespace opscope {
namespace {

// A device takes up queued work within the first, and work on an empty queue within about the second.
constexpr Nanos kHandover = 1000, kLaunchLatency = 8000;
// Work that starts later than this after it could have has waited for something else.
constexpr Nanos kHeldBack = 30'000;

// After a stream's first node come the start and the end of each piece of work.
struct Stream {
  Chain chain;
  int64_t device = 0;
  std::vector<SpanId> work;

  NodeId end_node(size_t index) const { return chain.first + 2 * index + 2; }
};

class DeviceBuilder {
 public:
  DeviceBuilder(const Profile& profile, Interval window, const HostChains& host, StepGraph& graph)
      : profile_(profile),
        spans_(profile.timeline.spans),
        scope_(profile, {}),
        window_(window),
        host_(host),
        graph_(graph) {}

  void build() {
    const std::vector<Track>& tracks = profile_.timeline.tracks;
    for (TrackId track = 0; track < tracks.size(); ++track) {
      if (tracks[track].kind == TrackKind::kStream) add_stream(track);
    }
    for (const Stream& stream : streams_) {
      for (size_t index = 0; index < stream.work.size(); ++index) tie_start(stream, index);
    }
    add_event_waits();
    std::ranges::sort(launched_);
    for (const NodeId call : host_.calls) tie_call(call);
    for (const Collective& one : profile_.collectives) {
      if (const NodeId end = end_of(one.span); end != kNoNode) graph_.collective_ends[one.span] = end;
    }
  }

 private:
  void add_stream(TrackId track) {
    const Track& recorded = profile_.timeline.tracks[track];
    Stream stream{{track, static_cast<NodeId>(graph_.nodes.size())}, recorded.device.value_or(0)};
    Nanos free_from = window_.start;
    for (const SpanId id : recorded.spans) {
      const Nanos anchor = scope_.anchor(id);
      if (anchor < window_.start && stream.work.empty()) free_from = std::max(free_from, spans_.end(id));
      if (anchor >= window_.start && anchor <= window_.end && is_device_work(spans_.kind[id]))
        stream.work.push_back(id);
    }
    if (stream.work.empty()) return;
    graph_.nodes.push_back({free_from});
    size_t step = 0;
    for (const SpanId id : stream.work) {
      graph_.nodes.push_back({spans_.start[id], spans_.start[id] - graph_.nodes.back().time, id, Activity::kDelay});
      graph_.nodes.push_back({spans_.end(id), spans_.duration[id], id, Activity::kDevice});
      while (step + 1 < graph_.steps.size() && graph_.steps[step + 1].step.window.start <= scope_.anchor(id)) ++step;
      std::vector<NodeId>& finishes = graph_.steps[step].finishes;
      if (scope_.anchor(id) > graph_.steps[step].step.window.end) continue;
      if (finishes.empty() || finishes.back() < stream.chain.first) finishes.emplace_back();
      finishes.back() = graph_.nodes.size() - 1;
    }
    stream.chain.last = graph_.nodes.size();
    streams_.push_back(std::move(stream));
  }

  NodeId end_of(SpanId work) const {
    const auto stream = work == kNoSpan ? streams_.end()
                                        : std::ranges::find(streams_, spans_.track[work],
                                                            [](const Stream& one) { return one.chain.track; });
    if (stream == streams_.end()) return kNoNode;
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
    const NodeId start = stream.end_node(index) - 1, launch = host_.start_of(graph_, spans_, call);
    const Nanos time = spans_.start[work], free = time_of(start - 1);
    Nanos launched = launch == kNoNode ? -kLatestTime : std::min(spans_.end(call), time);
    const bool call_blocks = launched == time && time - spans_.start[call] > kHeldBack;
    // A collective takes what was computed before it, and work that is held back waits for another stream.
    const bool is_held = time - std::max(free, launched) > kHeldBack,
               communicates = spans_.kind[work] == SpanKind::kCommunication;
    NodeId other = kNoNode;
    for (const Stream& beside : streams_) {
      if ((!is_held && !communicates && !call_blocks) || &beside == &stream || beside.device != stream.device) continue;
      const NodeId done = last_done(beside, launch == kNoNode ? time : spans_.start[call], time);
      if (time_of(done) > time_of(other)) other = done;
    }
    // A copy that blocks its call and follows closely on other work was queued behind that work.
    if (call_blocks && time - std::max(free, time_of(other)) < kHeldBack) launched = spans_.start[call];
    const bool waits_for_other = time_of(other) > std::max(free, launched),
               waits_for_launch = !waits_for_other && launched > free;
    if (other != kNoNode && (waits_for_other || communicates)) {
      graph_.edges.push_back({start, other,
                              waits_for_other ? time - time_of(other) : std::min(time - time_of(other), kHandover),
                              Activity::kDelay});
    }
    if (launch != kNoNode) {
      graph_.edges.push_back(
          {start, launch, waits_for_launch ? time - time_of(launch) : std::min(time - time_of(launch), kLaunchLatency),
           Activity::kLaunch});
      launched_.emplace_back(call, start + 1);
    }
    if (waits_for_other || waits_for_launch) graph_.nodes[start].lag = std::min(graph_.nodes[start].lag, kHandover);
  }

  // Where the profile says which work a stream waits for, that holds even though it did not bind this time.
  void add_event_waits() {
    const Timeline& timeline = profile_.timeline;
    for (const Flow& flow : timeline.flows) {
      const NodeId awaited = spans_.kind[flow.to] == SpanKind::kSync ? end_of(flow.from) : kNoNode;
      if (awaited == kNoNode) continue;
      const std::optional<TrackId> track = timeline.twin_of(spans_.track[flow.to], TrackKind::kStream);
      const auto stream = std::ranges::find_if(streams_, [&](const Stream& one) { return one.chain.track == track; });
      if (stream == streams_.end()) continue;
      const auto next = std::ranges::partition_point(
          stream->work, [&](SpanId id) { return scope_.anchor(id) < spans_.start[flow.to]; });
      if (next != stream->work.end() && spans_.start[*next] >= time_of(awaited))
        graph_.edges.push_back({stream->end_node(next - stream->work.begin()) - 1, awaited, 0, Activity::kDelay});
    }
  }

  // A synchronising call waits for all that was launched; a copy or a kernel that ends within its call, for itself; and
  // a launch into a full queue, for room.
  void tie_call(NodeId call) {
    constexpr Nanos kSlowLaunch = 100'000, kFullQueue = 1'000'000;
    StepNode& node = graph_.nodes[call];
    const Nanos begin = time_of(call - 1);
    const auto own = std::ranges::lower_bound(launched_, std::pair(node.span, NodeId{0}));
    const NodeId own_end = own != launched_.end() && own->first == node.span ? own->second : kNoNode;
    std::vector<NodeId> awaited;
    if (own_end != kNoNode && time_of(own_end) <= node.time) {
      awaited = {own_end};
    } else if (own_end == kNoNode ? is_blocking_call(profile_.name_of(node.span))
                                  : node.lag > kSlowLaunch && time_of(own_end - 1) > node.time + kFullQueue) {
      for (const Stream& stream : streams_) {
        const NodeId done = last_done(stream, begin, node.time);
        if (done != kNoNode && (own_end == kNoNode || node.time - time_of(done) < kHeldBack)) awaited.push_back(done);
      }
    }
    if (awaited.empty()) return;
    const NodeId last = std::ranges::max(awaited, {}, [&](NodeId one) { return time_of(one); });
    const bool has_waited = time_of(last) > begin;
    for (const NodeId one : awaited)
      graph_.edges.push_back({call, one, one == last && has_waited ? node.time - time_of(one) : 0});
    if (has_waited) node.lag = std::min(node.lag, node.time - time_of(last));
  }

  const Profile& profile_;
  const Spans& spans_;
  Scope scope_;
  Interval window_;
  const HostChains& host_;
  StepGraph& graph_;
  std::vector<Stream> streams_;
  std::vector<std::pair<SpanId, NodeId>> launched_;  // A call, and the end of its work.
};

}  // namespace

StepGraph build_step_graph(const Profile& profile, const std::vector<Step>& steps) {
  StepGraph graph;
  if (steps.empty() || profile.lacks_kernels) return graph;
  Interval window = steps.front().window;
  for (const Step& step : steps) {
    graph.steps.push_back({step});
    window = hull(window, step.window);
  }
  if (window == profile.timeline.extent || steps.size() == profile.timeline.steps.size())
    graph.nodes.reserve(2 * profile.timeline.spans.size() + 4 * steps.size());
  const HostChains host = add_host_chains(profile, window, graph);
  DeviceBuilder(profile, window, host, graph).build();
  std::ranges::stable_sort(graph.edges, {}, &StepEdge::to);
  std::erase_if(graph.steps, [](const GraphStep& step) { return step.finishes.empty(); });
  return graph;
}

}  // namespace opscope
