#include "model/classify.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <tuple>

#include "base/gallop.h"
#include "base/text.h"
#include "catalog/ascend.h"
#include "catalog/data_type.h"
#include "catalog/frames.h"
#include "catalog/host_calls.h"
#include "catalog/kernels.h"
#include "catalog/operators.h"

namespace opscope {
namespace {

// Keeps each distinct class once in Timeline::classes.
class ClassTable {
 public:
  explicit ClassTable(Profile& profile) : profile_(profile), classes_(profile.timeline.classes) {
    for (size_t id = 0; id < classes_.size(); ++id) ids_[classes_[id]] = id;
  }

  ClassId intern(const SpanClass& one) {
    const auto found = ids_.try_emplace(one, classes_.size());
    if (found.second) classes_.push_back(one);
    return found.first->second;
  }

  // Calls `classify` only for a name that `known` does not hold yet.
  ClassId of_name(StringId name, std::vector<std::optional<ClassId>>& known, SpanClass (*classify)(std::string_view)) {
    if (known.empty()) known.resize(profile_.strings.size());
    std::optional<ClassId>& id = known[index_of(name)];
    if (!id) id = intern(classify(profile_.strings[name]));
    return *id;
  }

 private:
  const Profile& profile_;
  std::vector<SpanClass>& classes_;
  std::map<SpanClass, ClassId> ids_;
};

SpanClass class_of_range(std::string_view name) { return {.work = host_work_of(name)}; }

SpanClass class_of_frame(std::string_view name) {
  return {.work = host_work_of(name), .origin = origin_of_frame(name)};
}

SpanClass class_of_operator(std::string_view name) {
  SpanClass found = operator_class(name);
  found.work = host_work_of(name);
  return found;
}

SpanClass class_of_core(std::string_view category) { return {.core = core_kind_named(category)}; }

SpanClass class_of_types(std::string_view types) {
  for (const std::string_view spelling : split(types, ',')) {
    if (const std::optional<DataType> type = data_type_named(spelling)) return {.data_type = type->name};
  }
  return {};
}

// An operator stands for all that it runs, as an embedding does for its gather. It gives way where the inner one is
// of the same family and says more, or multiplies matrices while it does not.
bool stands_for(const SpanClass& outer, const SpanClass& inner) {
  if (outer.op.empty()) return false;
  if (inner.op.empty()) return true;
  if (inner.op == "kv_cache") return false;  // A server's attention writes the cache too, where it is not replayed.
  if (outer.family == inner.family) return outer.op != family_name(outer.family);
  if (outer.family == Family::kCommunication || inner.family == Family::kCommunication) return false;
  return is_matrix_family(outer.family) || !is_matrix_family(inner.family);
}

class DeviceWorkClassifier {
 public:
  explicit DeviceWorkClassifier(Profile& profile)
      : profile_(profile), timeline_(profile.timeline), spans_(timeline_.spans), table_(profile) {
    std::vector<Interval> windows;
    for (const StageMark& mark : timeline_.stage_marks) {
      if (mark.stage == Stage::kOptimizer) windows.push_back(mark.window);
    }
    optimizing_ = IntervalSet(std::move(windows));
  }

  void classify(SpanId id) {
    if (spans_.kind[id] != SpanKind::kMemory) {
      const Evidence evidence = evidence_of(id);
      const auto known = decided_.try_emplace(evidence.key());
      if (known.second) known.first->second = table_.intern(decide(evidence));
      spans_.class_id[id] = known.first->second;
      const SpanClass& found = timeline_.class_of(id);
      if (found.family == Family::kCommunication) spans_.kind[id] = SpanKind::kCommunication;
      if (found.op != kMemcpyOp && found.op != kMemsetOp) return;
      spans_.kind[id] = SpanKind::kMemory;
    }
    spans_.class_id[id] = table_.of_name(spans_.name[id], copies_, copy_class);
  }

 private:
  // All that the class of a kernel depends on.
  struct Evidence {
    ClassId name = 0;
    ClassId recorded_type = 0;
    ClassId launcher = 0;  // The operator around its launch that stands for it.
    ClassId data_type = 0;
    StringId innermost_operator{};
    std::optional<bool> uses_matrix_unit;
    bool communicates = false;
    bool is_in_optimizer = false;
    CoreKind core = CoreKind::kUnstated;

    // Packed into two words, which hash quickly.
    std::pair<uint64_t, uint64_t> key() const {
      const uint64_t flags = (uses_matrix_unit ? 1 + *uses_matrix_unit : 0) << 2 | communicates << 1 | is_in_optimizer;
      return {std::bit_cast<uint64_t>(std::array{name, recorded_type, launcher, data_type}),
              uint64_t{index_of(innermost_operator)} << 8 | static_cast<uint64_t>(core) << 4 | flags};
    }
  };

  bool is_optimizing(Nanos time) {
    const std::vector<Interval>& windows = optimizing_.intervals();
    next_optimizing_ = gallop(windows, next_optimizing_, [&](Interval one) { return one.end <= time; });
    return next_optimizing_ < windows.size() && windows[next_optimizing_].contains(time);
  }

  Evidence evidence_of(SpanId id) {
    constexpr int kMostLevels = 32;  // Operators nest far less deep. The limit keeps odd input linear.
    const Details& details = timeline_.details_of(id);
    Evidence evidence{.name = table_.of_name(spans_.name[id], kernels_, kernel_class),
                      .recorded_type = table_.of_name(details.operator_type, kernels_, kernel_class),
                      .uses_matrix_unit = details.kernel.uses_tensor_cores,
                      .communicates = spans_.kind[id] == SpanKind::kCommunication,
                      .core = timeline_.classes[table_.of_name(details.category, cores_, class_of_core)].core};
    StringId types = details.input_types;
    SpanId around = spans_.cause[id];
    evidence.is_in_optimizer = around != kNoSpan && is_optimizing(spans_.start[around]);
    // The operator around a graph's launch is not the one that the graph captured.
    if (around != kNoSpan && timeline_.class_of(around).role == CallRole::kGraphLaunch) around = kNoSpan;
    for (int level = 0; around != kNoSpan && level < kMostLevels; ++level, around = spans_.parent[around]) {
      if (spans_.kind[around] != SpanKind::kOperator) continue;
      if (evidence.innermost_operator == StringId::kEmpty) {
        evidence.innermost_operator = spans_.name[around];
        if (types == StringId::kEmpty) types = timeline_.details_of(around).input_types;
      }
      if (stands_for(timeline_.class_of(around), timeline_.classes[evidence.launcher]))
        evidence.launcher = spans_.class_id[around];
    }
    evidence.data_type = table_.of_name(types, types_, class_of_types);
    return evidence;
  }

  SpanClass decide(const Evidence& evidence) const {
    SpanClass found = timeline_.classes[evidence.name];
    const auto take_operator = [&](const SpanClass& from) {
      std::tie(found.family, found.op) = std::tie(from.family, from.op);
    };
    if (found.op == kMemcpyOp || found.op == kMemsetOp) return found;
    if (evidence.communicates && found.family != Family::kCommunication) found = operator_class("communication");
    for (const ClassId id : {evidence.recorded_type, evidence.launcher}) {
      const SpanClass& outer = timeline_.classes[id];
      // An operator called "memcpy" may well run a kernel.
      if (stands_for(outer, found) && outer.op != kMemcpyOp && outer.op != kMemsetOp) take_operator(outer);
    }
    if (found.family == Family::kCommunication) return {.family = found.family, .op = found.op};
    if (evidence.is_in_optimizer) take_operator(operator_class("optimizer"));
    if (found.op.empty()) {
      // A custom operator, such as "vllm::my_attention", tells by the same words as a kernel.
      const SpanClass guess = kernel_class(profile_.strings[evidence.innermost_operator]);
      if (guess.family < Family::kCommunication) take_operator(guess);
    }

    found.core = evidence.core;
    if (evidence.uses_matrix_unit) found.uses_matrix_unit = evidence.uses_matrix_unit;
    const std::string_view recorded = timeline_.classes[evidence.data_type].data_type;
    // Only a kernel's name tells that float32 was multiplied as TF32.
    if (!recorded.empty() && (recorded != "float32" || found.data_type != "tf32")) found.data_type = recorded;
    return found;
  }

  const Profile& profile_;
  Timeline& timeline_;
  Spans& spans_;
  ClassTable table_;
  IntervalSet optimizing_;
  size_t next_optimizing_ = 0;
  std::vector<std::optional<ClassId>> kernels_, copies_, types_, cores_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, ClassId> decided_;
};

}  // namespace

void classify_host_spans(Profile& profile) {
  Timeline& timeline = profile.timeline;
  Spans& spans = timeline.spans;
  spans.class_id.assign(spans.size(), 0);
  ClassTable table(profile);
  std::vector<std::optional<ClassId>> operators, calls, frames, ranges;
  // A graph's node may be called anything, so where types are recorded they come first.
  const bool has_types =
      std::ranges::any_of(timeline.details, [](const Details& one) { return one.operator_type != StringId::kEmpty; });
  for (const Track& track : timeline.tracks) {
    if (track.device) continue;
    for (const SpanId id : track.spans) {
      if (spans.kind[id] == SpanKind::kOperator) {
        const StringId type = has_types ? timeline.details_of(id).operator_type : StringId::kEmpty;
        spans.class_id[id] =
            table.of_name(type != StringId::kEmpty ? type : spans.name[id], operators, class_of_operator);
      } else if (spans.kind[id] == SpanKind::kRuntime) {
        spans.class_id[id] = table.of_name(spans.name[id], calls, runtime_call_class);
      } else if (spans.kind[id] == SpanKind::kFrame) {
        spans.class_id[id] = table.of_name(spans.name[id], frames, class_of_frame);
      } else {
        spans.class_id[id] = table.of_name(spans.name[id], ranges, class_of_range);
      }
    }
  }
}

void classify_device_work(Profile& profile) {
  DeviceWorkClassifier classifier(profile);
  for (const SpanRange stream : profile.timeline.spans_on(TrackKind::kStream)) {
    for (const SpanId id : stream) {
      if (is_device_work(profile.timeline.spans.kind[id])) classifier.classify(id);
    }
  }
}

}  // namespace opscope
