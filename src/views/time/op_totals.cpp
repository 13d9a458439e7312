#include "views/time/op_totals.h"

#include <absl/container/flat_hash_map.h>

#include <utility>

#include "analysis/scope/attribution.h"
#include "model/nesting.h"

namespace opscope {
namespace {

bool is_operator_like(SpanKind kind) {
  return kind == SpanKind::kOperator || kind == SpanKind::kAnnotation || kind == SpanKind::kOther;
}

// The rows that some spans count towards.
class OpRows {
 public:
  struct Group {
    OpSum* sum = nullptr;
    SpanId outermost = kNoSpan;  // The latest call that is inside no other of this group.
    SpanId latest = kNoSpan;     // That call, or the latest inside it.
    SpanId credited = kNoSpan;   // The latest backward operator added to it.
  };

  OpRows(const Profile& profile, OpGrouping grouping, const ModuleMap& modules, size_t spans)
      : profile_(profile),
        grouping_(grouping),
        modules_(modules),
        plain_groups_(std::min(profile.strings.size(), spans / 8)) {}

  Group& group_of(SpanId id) {
    const Timeline& timeline = profile_.timeline;
    const Spans& spans = timeline.spans;
    const StringId shapes = grouping_ == OpGrouping::kShape ? timeline.details_of(id).input_shapes : StringId::kEmpty;
    const uint32_t module = grouping_ == OpGrouping::kModule ? modules_.of_span[id] : 0;
    const StringId name = is_device_work(spans.kind[id]) ? timeline.details_of(id).operator_type : spans.name[id];
    const uint32_t qualified_by = index_of(shapes) | module;
    Group& group = qualified_by == 0 && index_of(name) < plain_groups_.size()
                       ? plain_groups_[index_of(name)]
                       : groups_[uint64_t{index_of(name)} << 32 | qualified_by];
    if (group.sum == nullptr) {
      const std::string qualifier(module != 0 ? modules_.paths[module] : profile_.strings[shapes]);
      group.sum = &totals.rows[{std::string(profile_.strings[name]), qualifier}];
      group.sum->kind = spans.kind[id];
      group.sum->role = spans.role[id];
    }
    return group;
  }

  OpTotals totals;

 private:
  const Profile& profile_;
  OpGrouping grouping_;
  const ModuleMap& modules_;
  std::vector<Group> plain_groups_;  // By name, for the first names, where there are no shapes and no module.
  absl::flat_hash_map<uint64_t, Group> groups_;
};

// Credits device work to the spans that launched it.
class DeviceCredit {
 public:
  DeviceCredit(const Scope& scope, OpGrouping grouping, OpRows& rows)
      : scope_(scope), timeline_(scope.timeline()), spans_(scope.spans()), grouping_(grouping), rows_(rows) {
    credit_device_work();
  }

  bool owns_work(SpanId launch) const { return !launches_work_.empty() && launches_work_[launch]; }
  Nanos time_under(SpanId id) const { return id < device_time_.size() ? device_time_[id] : 0; }

 private:
  void credit_device_work() {
    const std::vector<SpanId> work = scope_.device_work();
    rows_.totals.has_device_work = !work.empty();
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
        rows_.totals.rows[{std::string(kUnlinked)}].add({.calls = 1, .device = duration, .self_device = duration});
        continue;
      }
      if (timeline_.details_of(id).captured != Captured::kNo) {
        count_captured(id);
      } else {
        rows_.group_of(owner).sum->self_device += duration;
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
    OpSum& sum = *rows_.group_of(kernel).sum;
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
    if (sum == nullptr) sum = &rows_.totals.rows[{std::string(strings[name]), std::string(strings[qualifier])}];
    const Nanos duration = spans_.duration[work];
    sum->kind = SpanKind::kOperator;
    sum->calls += 1;
    sum->device += duration;
    sum->self_device += duration;
    sum->device_calls.add(duration);
    if (spans_.cause[work] != kNoSpan) device_time_[spans_.cause[work]] += duration;
  }

  const Scope& scope_;
  const Timeline& timeline_;
  const Spans& spans_;
  OpGrouping grouping_;
  OpRows& rows_;
  std::vector<Nanos> device_time_;  // By span, inclusive, up to the last launch.
  std::vector<bool> launches_work_;
  absl::flat_hash_map<std::pair<StringId, StringId>, OpSum*> compiled_;
};

// Counts the calls in a stretch of a thread that no span reaches into.
class CallCounter {
 public:
  CallCounter(const Scope& scope, const DeviceCredit& device, OpRows& rows, SpanRange stretch, bool with_parts)
      : scope_(scope),
        timeline_(scope.timeline()),
        spans_(scope.spans()),
        device_(device),
        rows_(rows),
        stretch_(stretch),
        is_split_(with_parts ? stretch.size() : 0) {}

  void count() {
    SpanId backward = kNoSpan;  // The latest outermost backward operator.
    for (const SpanId id : stretch_) {
      if (!scope_.contains(id)) continue;
      if (!is_split_.empty()) count_part(id);
      if (is_phase(spans_.role[id]) && count_phase(id)) continue;
      if (is_operator_like(spans_.kind[id]) || (spans_.kind[id] == SpanKind::kRuntime && device_.owns_work(id)))
        count_call(id);
      if (spans_.cause[id] == kNoSpan) continue;
      OpSum& sum = *rows_.group_of(id).sum;
      if (sum.forward.empty()) sum.forward = scope_.profile().name_of(spans_.cause[id]);
      if (!is_inside(id, backward)) credit_forward(backward = id);
    }
  }

 private:
  // `known_inside` ends the walk early, so that deep nesting costs no more than shallow.
  bool is_inside(SpanId id, SpanId outer, SpanId known_inside = kNoSpan) const {
    if (outer == kNoSpan || spans_.start[id] > spans_.end(outer)) return false;
    for (; id != kNoSpan && id > outer; id = spans_.parent[id]) {
      if (id == known_inside) return true;
    }
    return id == outer;
  }

  void count_call(SpanId id) {
    OpRows::Group& group = rows_.group_of(id);
    group.sum->calls += 1;
    group.sum->self_host += spans_.self_time[id];
    if (is_inside(id, group.outermost, std::exchange(group.latest, id))) return;
    group.outermost = id;
    group.sum->host += spans_.duration[id];
    group.sum->device += device_.time_under(id);
    group.sum->host_calls.add(spans_.duration[id]);
    group.sum->device_calls.add(device_.time_under(id));
    if (!is_split_.empty() && spans_.kind[id] == SpanKind::kOperator) is_split_[id - stretch_.first] = true;
  }

  // False for a phase with no operator around it, which then gets a row of its own.
  bool count_phase(SpanId id) {
    const SpanId op = timeline_.enclosing(id, SpanKind::kOperator);
    if (op == kNoSpan) return false;
    rows_.totals.has_phases = true;
    if (scope_.contains(op)) rows_.group_of(op).sum->self_host += spans_.self_time[id];
    return true;
  }

  void count_part(SpanId id) {
    const SpanId parent = spans_.parent[id];
    if (parent - stretch_.first >= stretch_.size() || !is_split_[parent - stretch_.first] ||
        spans_.kind[id] == SpanKind::kInstant)
      return;
    OpSum* const sum = rows_.group_of(parent).sum;
    // An operator that calls itself, as under mixed precision, is looked through.
    if (spans_.kind[id] == SpanKind::kOperator && rows_.group_of(id).sum == sum)
      return void(is_split_[id - stretch_.first] = true);
    OpPart*& part = parts_[{sum, spans_.name[id]}];
    if (part == nullptr) {
      const OpPart first{spans_.kind[id], spans_.role[id]};
      part = &sum->parts.try_emplace(std::string(scope_.profile().name_of(id)), first).first->second;
    }
    // A child may outlast its parent by a rounding error, and parts must not exceed the whole.
    part->host.add(std::min(spans_.end(id), spans_.end(parent)) - spans_.start[id]);
    part->device.add(device_.time_under(id));
  }

  void credit_forward(SpanId backward) {
    rows_.totals.has_backward = true;
    for (SpanId id = spans_.cause[backward]; id != kNoSpan; id = spans_.parent[id]) {
      if (!is_operator_like(spans_.kind[id]) || is_phase(spans_.role[id]) || !scope_.contains(id)) continue;
      OpRows::Group& group = rows_.group_of(id);
      if (std::exchange(group.credited, backward) == backward) continue;
      group.sum->backward_host += spans_.duration[backward];
      group.sum->backward_device += device_.time_under(backward);
    }
  }

  const Scope& scope_;
  const Timeline& timeline_;
  const Spans& spans_;
  const DeviceCredit& device_;
  OpRows& rows_;
  SpanRange stretch_;
  std::vector<bool> is_split_;  // By span: whether its children are parts. Empty where no parts are wanted.
  absl::flat_hash_map<std::pair<OpSum*, StringId>, OpPart*> parts_;
};

OpTotals count_ops(const Scope& scope, OpGrouping grouping, bool with_parts) {
  const Profile& profile = scope.profile();
  const ModuleMap modules = grouping == OpGrouping::kModule ? map_modules(profile) : ModuleMap();
  OpRows all(profile, grouping, modules, scope.spans().size());
  all.totals.module_callers = modules.callers;
  const DeviceCredit device(scope, grouping, all);
  std::vector<SpanRange> stretches;
  for (const SpanRange thread : profile.timeline.spans_on(TrackKind::kThread))
    std::ranges::copy(independent_parts(thread, scope.spans()), std::back_inserter(stretches));
  std::vector<OpTotals> counted(stretches.size());
  parallel_for(stretches.size(), [&](size_t index) {
    OpRows rows(profile, grouping, modules, stretches[index].size());
    CallCounter(scope, device, rows, stretches[index], with_parts).count();
    counted[index] = std::move(rows.totals);
  });
  for (OpTotals& one : counted) all.totals.merge(std::exchange(one, {}));
  return std::move(all.totals);
}

OpTotals shared_totals(const Scope& scope, OpGrouping grouping, bool with_parts) {
  if (grouping != OpGrouping::kName &&
      !scope.profile().has(grouping == OpGrouping::kShape ? Facet::kShapes : Facet::kModules))
    grouping = OpGrouping::kName;
  return scope.shared_if_whole([&] { return count_ops(scope, grouping, with_parts); }, std::pair(grouping, with_parts));
}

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

OpTotals op_totals(const Scope& scope, OpGrouping grouping) { return shared_totals(scope, grouping, false); }

OpTotals op_totals_with_parts(const Scope& scope, OpGrouping grouping) { return shared_totals(scope, grouping, true); }

}  // namespace opscope
