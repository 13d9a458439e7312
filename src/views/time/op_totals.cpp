#include "views/time/op_totals.h"

#include <absl/container/flat_hash_map.h>

#include <utility>

#include "analysis/scope/attribution.h"

namespace opscope {
namespace {

bool is_operator_like(SpanKind kind) {
  return kind == SpanKind::kOperator || kind == SpanKind::kAnnotation || kind == SpanKind::kOther;
}

class OpCounter {
 public:
  OpCounter(const Scope& scope, OpGrouping grouping, bool with_parts)
      : scope_(scope), timeline_(scope.timeline()), spans_(scope.spans()), grouping_(grouping) {
    if (grouping == OpGrouping::kModule) modules_ = map_modules(scope.profile());
    if (with_parts) is_split_.resize(spans_.size());
  }

  OpTotals count() && {
    totals_.module_callers = modules_.callers;
    credit_device_work();
    for (const SpanRange thread : timeline_.spans_on(TrackKind::kThread)) {
      SpanId backward = kNoSpan;  // The latest outermost backward operator.
      for (const SpanId id : thread) {
        if (!scope_.contains(id)) continue;
        if (!is_split_.empty()) count_part(id);
        if (is_phase(spans_.role[id]) && count_phase(id)) continue;
        if (is_operator_like(spans_.kind[id]) || (spans_.kind[id] == SpanKind::kRuntime && owns_work(id)))
          count_call(id);
        if (spans_.cause[id] == kNoSpan) continue;
        Group& group = group_of(id);
        if (group.sum->forward.empty()) group.sum->forward = scope_.profile().name_of(spans_.cause[id]);
        if (!is_inside(id, backward)) credit_forward(backward = id);
      }
    }
    return std::move(totals_);
  }

 private:
  struct Group {
    OpSum* sum = nullptr;
    SpanId outermost = kNoSpan;  // The latest call that is inside no other of this group.
    SpanId latest = kNoSpan;     // That call, or the latest inside it.
    SpanId credited = kNoSpan;   // The latest backward operator added to it.
  };

  // `known_inside` ends the walk early, so that deep nesting costs no more than shallow.
  bool is_inside(SpanId id, SpanId outer, SpanId known_inside = kNoSpan) const {
    if (outer == kNoSpan || spans_.start[id] > spans_.end(outer)) return false;
    for (; id != kNoSpan && id > outer; id = spans_.parent[id]) {
      if (id == known_inside) return true;
    }
    return id == outer;
  }

  bool owns_work(SpanId launch) const { return !launches_work_.empty() && launches_work_[launch]; }
  Nanos device_time_under(SpanId id) const { return id < device_time_.size() ? device_time_[id] : 0; }

  Group& group_of(SpanId id) {
    const StringId shapes = grouping_ == OpGrouping::kShape ? timeline_.details_of(id).input_shapes : StringId::kEmpty;
    const uint32_t module = grouping_ == OpGrouping::kModule ? modules_.of_span[id] : 0;
    const StringId name = is_device_work(spans_.kind[id]) ? timeline_.details_of(id).operator_type : spans_.name[id];
    const uint32_t qualified_by = index_of(shapes) | module;
    Group& group =
        qualified_by == 0 ? plain_groups_[index_of(name)] : groups_[uint64_t{index_of(name)} << 32 | qualified_by];
    if (group.sum == nullptr) {
      const std::string qualifier(module != 0 ? modules_.paths[module] : scope_.profile().strings[shapes]);
      group.sum = &totals_.rows[{std::string(scope_.profile().strings[name]), qualifier}];
      group.sum->kind = spans_.kind[id];
      group.sum->role = spans_.role[id];
    }
    return group;
  }

  void credit_device_work() {
    const std::vector<SpanId> work = scope_.device_work();
    totals_.has_device_work = !work.empty();
    if (work.empty()) return;
    SpanId launches_end = 0;
    for (const SpanId id : work) launches_end = std::max(launches_end, spans_.cause[id] + 1);  // kNoSpan gives 0.
    device_time_.resize(launches_end);
    launches_work_.resize(spans_.size());
    for (const SpanId id : work) {
      const Nanos duration = spans_.duration[id];
      if (timeline_.details_of(id).module != StringId::kEmpty) {
        count_compiled(id);
        continue;
      }
      const SpanId owner = owner_of(timeline_, id);
      if (owner == kNoSpan) {
        totals_.rows[{std::string(kUnlinked)}].add({.calls = 1, .device = duration, .self_device = duration});
        continue;
      }
      if (timeline_.details_of(id).captured != Captured::kNo) {
        count_captured(id);
      } else {
        group_of(owner).sum->self_device += duration;
      }
      launches_work_[owner] = true;
      device_time_[spans_.cause[id]] += duration;
    }
    // A parent comes before its children.
    for (SpanId id = launches_end; id-- > 0;) {
      if (spans_.parent[id] != kNoSpan) device_time_[spans_.parent[id]] += device_time_[id];
    }
  }

  // The operator of a replayed kernel ran on the host only once, in the graph's capture.
  void count_captured(SpanId kernel) {
    OpSum& sum = *group_of(kernel).sum;
    sum.kind = SpanKind::kOperator;
    sum.add({.calls = timeline_.details_of(kernel).captured == Captured::kFirstKernel ? 1 : 0,
             .device = spans_.duration[kernel],
             .self_device = spans_.duration[kernel]});
  }

  // The work of a compiled program names its own module and operator, of which the host sees nothing.
  void count_compiled(SpanId work) {
    const Details& details = timeline_.details_of(work);
    const StringId name = details.operator_type != StringId::kEmpty ? details.operator_type : spans_.name[work];
    const StringId qualifier = grouping_ == OpGrouping::kModule  ? details.module
                               : grouping_ == OpGrouping::kShape ? details.input_shapes
                                                                 : StringId::kEmpty;
    OpSum*& sum = compiled_[{name, qualifier}];
    const StringPool& strings = scope_.profile().strings;
    if (sum == nullptr) sum = &totals_.rows[{std::string(strings[name]), std::string(strings[qualifier])}];
    const Nanos duration = spans_.duration[work];
    sum->kind = SpanKind::kOperator;
    sum->calls += 1;
    sum->device += duration;
    sum->self_device += duration;
    sum->device_calls.add(duration);
    if (spans_.cause[work] != kNoSpan) device_time_[spans_.cause[work]] += duration;
  }

  void count_call(SpanId id) {
    Group& group = group_of(id);
    group.sum->calls += 1;
    group.sum->self_host += spans_.self_time[id];
    if (is_inside(id, group.outermost, std::exchange(group.latest, id))) return;
    group.outermost = id;
    group.sum->host += spans_.duration[id];
    group.sum->device += device_time_under(id);
    group.sum->host_calls.add(spans_.duration[id]);
    group.sum->device_calls.add(device_time_under(id));
    if (!is_split_.empty() && spans_.kind[id] == SpanKind::kOperator) is_split_[id] = true;
  }

  // False for a phase with no operator around it, which then gets a row of its own.
  bool count_phase(SpanId id) {
    const SpanId op = timeline_.enclosing(id, SpanKind::kOperator);
    if (op == kNoSpan) return false;
    totals_.has_phases = true;
    if (scope_.contains(op)) group_of(op).sum->self_host += spans_.self_time[id];
    return true;
  }

  void count_part(SpanId id) {
    const SpanId parent = spans_.parent[id];
    if (parent == kNoSpan || !is_split_[parent] || spans_.kind[id] == SpanKind::kInstant) return;
    OpSum* const sum = group_of(parent).sum;
    // An operator that calls itself, as under mixed precision, is looked through.
    if (spans_.kind[id] == SpanKind::kOperator && group_of(id).sum == sum) return void(is_split_[id] = true);
    OpPart*& part = parts_[{sum, spans_.name[id]}];
    if (part == nullptr) {
      const OpPart first{spans_.kind[id], spans_.role[id]};
      part = &sum->parts.try_emplace(std::string(scope_.profile().name_of(id)), first).first->second;
    }
    // A child may outlast its parent by a rounding error, and parts must not exceed the whole.
    part->host.add(std::min(spans_.end(id), spans_.end(parent)) - spans_.start[id]);
    part->device.add(device_time_under(id));
  }

  void credit_forward(SpanId backward) {
    totals_.has_backward = true;
    for (SpanId id = spans_.cause[backward]; id != kNoSpan; id = spans_.parent[id]) {
      if (!is_operator_like(spans_.kind[id]) || is_phase(spans_.role[id]) || !scope_.contains(id)) continue;
      Group& group = group_of(id);
      if (std::exchange(group.credited, backward) == backward) continue;
      group.sum->backward_host += spans_.duration[backward];
      group.sum->backward_device += device_time_under(backward);
    }
  }

  const Scope& scope_;
  const Timeline& timeline_;
  const Spans& spans_;
  OpGrouping grouping_;
  ModuleMap modules_;
  std::vector<Nanos> device_time_;  // By span, inclusive, up to the last launch.
  std::vector<bool> launches_work_;
  std::vector<Group> plain_groups_ = std::vector<Group>(scope_.profile().strings.size());  // By name.
  absl::flat_hash_map<uint64_t, Group> groups_;  // Those with shapes or a module.
  absl::flat_hash_map<std::pair<StringId, StringId>, OpSum*> compiled_;
  std::vector<bool> is_split_;  // By span: whether its children are parts. Empty where no parts are wanted.
  absl::flat_hash_map<std::pair<OpSum*, StringId>, OpPart*> parts_;
  OpTotals totals_;
};

}  // namespace

void OpSum::add(const OpSum& other) {
  if (!kind) kind = other.kind;
  if (forward.empty()) forward = other.forward;
  calls += other.calls;
  host += other.host;
  self_host += other.self_host;
  device += other.device;
  self_device += other.self_device;
  backward_host += other.backward_host;
  backward_device += other.backward_device;
  if (role == SpanRole::kNone) role = other.role;
  host_calls.merge(other.host_calls);
  device_calls.merge(other.device_calls);
  for (const auto& [name, more] : other.parts) {
    OpPart& part = parts.try_emplace(name, OpPart{more.kind, more.role}).first->second;
    part.host.merge(more.host);
    part.device.merge(more.device);
  }
}

void OpTotals::merge(const OpTotals& other) {
  for (const auto& [key, sum] : other.rows) rows[key].add(sum);
  module_callers.insert(other.module_callers.begin(), other.module_callers.end());
  has_device_work |= other.has_device_work;
  has_backward |= other.has_backward;
  has_phases |= other.has_phases;
}

OpTotals op_totals(const Scope& scope, OpGrouping grouping) { return OpCounter(scope, grouping, false).count(); }

OpTotals op_totals_with_parts(const Scope& scope, OpGrouping grouping) {
  return OpCounter(scope, grouping, true).count();
}

}  // namespace opscope
