#include "server/flame/stacks.h"

#include <algorithm>

#include "analysis/scope/attribution.h"

namespace opscope {
namespace {

class StackMerger {
 public:
  StackMerger(const Scope& scope, FlameTime time)
      : scope_(scope),
        spans_(scope.spans()),
        time_(time),
        tree_(empty_call_tree(time)),
        names_(scope.profile().strings.size()),
        node_of_(spans_.size(), CallTree::kRoot) {}

  CallTree merge() && {
    const Timeline& timeline = scope_.timeline();
    for (TrackId track = 0; track < timeline.tracks.size(); ++track) {
      const TrackKind kind = timeline.tracks[track].kind;
      if (kind != TrackKind::kThread && kind != TrackKind::kFrames) continue;
      const std::optional<TrackId> twin =
          timeline.twin_of(track, kind == TrackKind::kThread ? TrackKind::kFrames : TrackKind::kThread);
      if (!twin) {
        add_nested(timeline.tracks[track].spans);
      } else if (kind == TrackKind::kThread) {
        add_woven(timeline.tracks[track].spans, timeline.tracks[*twin].spans);
      }
    }
    if (time_ == FlameTime::kDevice) add_device_work();
    return std::move(tree_);
  }

 private:
  CallTree::NodeId node_under(CallTree::NodeId parent, SpanId id) {
    // Each step has a name of its own, which would keep the steps' stacks apart.
    if (spans_.kind[id] == SpanKind::kStep) return tree_.child(parent, step_name_, SpanKind::kStep);
    StringId& name = names_[index_of(spans_.name[id])];
    if (name == StringId::kEmpty) name = tree_.intern(scope_.profile().name_of(id));
    return tree_.child(parent, name, spans_.kind[id]);
  }

  void enter(SpanId id, SpanId parent) {
    node_of_[id] = node_under(parent == kNoSpan ? CallTree::kRoot : node_of_[parent], id);
  }

  void count(SpanId id, Nanos self_time, int64_t calls) {
    if (scope_.contains(id)) tree_.add(node_of_[id], time_ == FlameTime::kHost ? self_time : 0, calls);
  }

  void add_nested(SpanRange track) {
    for (const SpanId id : track) {
      if (spans_.kind[id] == SpanKind::kInstant) continue;
      enter(id, spans_.parent[id]);
      count(id, spans_.self_time[id], 1);
    }
  }

  std::vector<SpanId> woven_order(SpanRange thread, SpanRange frames) const {
    std::vector<SpanId> order;
    for (const SpanId id : frames) order.push_back(id);
    for (const SpanId id : thread) {
      const SpanKind kind = spans_.kind[id];
      if (kind != SpanKind::kAnnotation && kind != SpanKind::kStep && kind != SpanKind::kInstant) order.push_back(id);
    }
    std::ranges::inplace_merge(order, order.begin() + frames.size(), {},
                               [&](SpanId id) { return std::pair(spans_.start[id], -spans_.duration[id]); });
    return order;
  }

  // The two tracks' clocks round differently, so a span belongs to whatever is open at its middle, and is cut to that.
  void add_woven(SpanRange thread, SpanRange frames) {
    struct Open {
      SpanId id;
      Interval uncovered;
      // Whose self time its own time is. For Python that an operator calls it is that operator, as in `ops`.
      SpanId owner = kNoSpan;
    };
    std::vector<Open> open = {{kNoSpan, {-kLatestTime, std::numeric_limits<Nanos>::max()}}};
    for (const SpanId id : woven_order(thread, frames)) {
      while (open.back().uncovered.end <= spans_.start[id] + spans_.duration[id] / 2) open.pop_back();
      Open& parent = open.back();
      const Nanos start = std::max(spans_.start[id], parent.uncovered.start);
      const Interval own{start, std::clamp(spans_.end(id), start, parent.uncovered.end)};
      parent.uncovered.start = own.end;
      enter(id, parent.id);
      const bool is_in_operator = id >= frames.first && id < frames.last && parent.owner != kNoSpan &&
                                  spans_.kind[parent.owner] == SpanKind::kOperator;
      count(id, is_in_operator ? 0 : own.length(), 1);
      if (parent.id != kNoSpan && !is_in_operator) count(parent.owner, -own.length(), 0);
      open.push_back({id, own, is_in_operator ? parent.owner : id});
    }
  }

  void add_device_work() {
    const bool has_host = tree_.nodes().size() > 1;
    for (const SpanId id : scope_.device_work()) {
      CallTree::NodeId stack = CallTree::kRoot;
      if (spans_.cause[id] != kNoSpan) {
        stack = node_of_[spans_.cause[id]];
      } else if (has_host) {
        stack = tree_.child(stack, tree_.intern(kUnlinked), SpanKind::kOther);
      }
      tree_.add(node_under(stack, id), spans_.duration[id], 1);
    }
  }

  const Scope& scope_;
  const Spans& spans_;
  FlameTime time_;
  CallTree tree_;
  StringId step_name_ = tree_.intern("Steps");
  std::vector<StringId> names_;  // From the profile's pool to the tree's.
  std::vector<CallTree::NodeId> node_of_;
};

}  // namespace

CallTree empty_call_tree(FlameTime time) { return CallTree(time == FlameTime::kHost ? "Host time" : "Device time"); }

CallTree call_tree_of(const Scope& scope, FlameTime time) { return StackMerger(scope, time).merge(); }

}  // namespace opscope
