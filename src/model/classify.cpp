#include "model/classify.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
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
      : timeline_(profile.timeline), spans_(timeline_.spans), table_(profile) {
    std::vector<Interval> windows;
    for (const StageMark& mark : timeline_.stage_marks) {
      if (mark.stage == Stage::kOptimizer) windows.push_back(mark.window);
    }
    optimizing_ = IntervalSet(std::move(windows));
  }

  // Evidence is gathered on all cores, and each distinct piece of it judged on one.
  void classify(SpanRange stream) {
    const RowRanges ranges = stream.in_parallel();
    const std::vector<Gathered> gathered = ranges.map([&](SpanId first, SpanId last) { return gather({first, last}); });
    std::vector<std::vector<Verdict>> verdicts(ranges.size());
    for (size_t range = 0; range < ranges.size(); ++range) {
      for (const Evidence& evidence : gathered[range].distinct) {
        const auto known = judged_.try_emplace(evidence.key());
        if (known.second) known.first->second = judge(evidence);
        verdicts[range].push_back(known.first->second);
      }
    }
    parallel_for(ranges.size(), [&](size_t range) {
      for (const std::pair<SpanId, uint32_t>& work : gathered[range].work)
        std::tie(spans_.kind[work.first], spans_.class_id[work.first]) = verdicts[range][work.second];
    });
  }

 private:
  // All that the class of device work depends on.
  struct Evidence {
    StringId name{};
    StringId recorded_type{};
    StringId category{};
    StringId input_types{};
    StringId innermost_operator{};
    ClassId launcher = 0;  // The operator around its launch that stands for it.
    SpanKind kind = SpanKind::kCompute;
    std::optional<bool> uses_matrix_unit;
    bool is_in_optimizer = false;

    // Packed into words, which hash quickly.
    using Key = std::tuple<uint64_t, uint64_t, uint64_t>;
    Key key() const {
      const auto both = [](StringId high, uint64_t low) { return uint64_t{index_of(high)} << 32 | low; };
      const uint64_t flags = (uses_matrix_unit ? 1 + *uses_matrix_unit : 0) << 1 | is_in_optimizer;
      return {both(name, index_of(recorded_type)), both(category, index_of(input_types)),
              both(innermost_operator, uint64_t{launcher} << 16 | static_cast<uint64_t>(kind) << 8 | flags)};
    }
  };
  struct Gathered {
    std::vector<Evidence> distinct;
    std::vector<std::pair<SpanId, uint32_t>> work;  // Each with its place in that.
  };
  using Verdict = std::pair<SpanKind, ClassId>;

  Gathered gather(SpanRange range) const {
    Gathered gathered;
    absl::flat_hash_map<Evidence::Key, uint32_t> places;
    const std::vector<Interval>& optimizing = optimizing_.intervals();
    size_t next = 0;
    for (const SpanId id : range) {
      if (!is_device_work(spans_.kind[id])) continue;
      Evidence evidence = evidence_of(id);
      if (spans_.cause[id] != kNoSpan) {
        const Nanos launch = spans_.start[spans_.cause[id]];
        next = gallop(optimizing, next, [&](Interval one) { return one.end <= launch; });
        evidence.is_in_optimizer = next < optimizing.size() && optimizing[next].contains(launch);
      }
      const auto found = places.try_emplace(evidence.key(), gathered.distinct.size());
      if (found.second) gathered.distinct.push_back(evidence);
      gathered.work.emplace_back(id, found.first->second);
    }
    return gathered;
  }

  Evidence evidence_of(SpanId id) const {
    constexpr int kMostLevels = 32;  // Operators nest far less deep. The limit keeps odd input linear.
    const Details& details = timeline_.details_of(id);
    Evidence evidence{.name = spans_.name[id],
                      .recorded_type = details.operator_type,
                      .category = details.category,
                      .input_types = details.input_types,
                      .kind = spans_.kind[id],
                      .uses_matrix_unit = details.kernel.uses_tensor_cores};
    SpanId around = spans_.cause[id];
    // The operator around a graph's launch is not the one that the graph captured.
    if (around != kNoSpan && timeline_.class_of(around).role == CallRole::kGraphLaunch) around = kNoSpan;
    for (int level = 0; around != kNoSpan && level < kMostLevels; ++level, around = spans_.parent[around]) {
      if (spans_.kind[around] != SpanKind::kOperator) continue;
      if (evidence.innermost_operator == StringId::kEmpty) {
        evidence.innermost_operator = spans_.name[around];
        if (evidence.input_types == StringId::kEmpty) evidence.input_types = timeline_.details_of(around).input_types;
      }
      if (stands_for(timeline_.class_of(around), timeline_.classes[evidence.launcher]))
        evidence.launcher = spans_.class_id[around];
    }
    return evidence;
  }

  Verdict judge(const Evidence& evidence) {
    if (evidence.kind != SpanKind::kMemory) {
      const SpanClass found = decide(evidence);
      if (found.op != kMemcpyOp && found.op != kMemsetOp)
        return {found.family == Family::kCommunication ? SpanKind::kCommunication : evidence.kind,
                table_.intern(found)};
    }
    return {SpanKind::kMemory, table_.of_name(evidence.name, copies_, copy_class)};
  }

  SpanClass class_of(StringId name, std::vector<std::optional<ClassId>>& known, SpanClass (*find)(std::string_view)) {
    const ClassId id = table_.of_name(name, known, find);
    return timeline_.classes[id];
  }

  SpanClass decide(const Evidence& evidence) {
    SpanClass found = class_of(evidence.name, kernels_, kernel_class);
    const auto take_operator = [&](const SpanClass& from) {
      std::tie(found.family, found.op) = std::tie(from.family, from.op);
    };
    if (found.op == kMemcpyOp || found.op == kMemsetOp) return found;
    if (evidence.kind == SpanKind::kCommunication && found.family != Family::kCommunication)
      found = operator_class("communication");
    const SpanClass recorded_type = class_of(evidence.recorded_type, kernels_, kernel_class);
    for (const SpanClass& outer : {recorded_type, timeline_.classes[evidence.launcher]}) {
      // An operator called "memcpy" may well run a kernel.
      if (stands_for(outer, found) && outer.op != kMemcpyOp && outer.op != kMemsetOp) take_operator(outer);
    }
    if (found.family == Family::kCommunication) return {.family = found.family, .op = found.op};
    if (evidence.is_in_optimizer) take_operator(operator_class("optimizer"));
    if (found.op.empty()) {
      // A custom operator, such as "vllm::my_attention", tells by the same words as a kernel.
      const SpanClass guess = class_of(evidence.innermost_operator, kernels_, kernel_class);
      if (guess.family < Family::kCommunication) take_operator(guess);
    }

    found.core = class_of(evidence.category, cores_, class_of_core).core;
    if (evidence.uses_matrix_unit) found.uses_matrix_unit = evidence.uses_matrix_unit;
    const std::string_view recorded = class_of(evidence.input_types, types_, class_of_types).data_type;
    // Only a kernel's name tells that float32 was multiplied as TF32.
    if (!recorded.empty() && (recorded != "float32" || found.data_type != "tf32")) found.data_type = recorded;
    return found;
  }

  Timeline& timeline_;
  Spans& spans_;
  ClassTable table_;
  IntervalSet optimizing_;
  std::vector<std::optional<ClassId>> kernels_, copies_, types_, cores_;
  absl::flat_hash_map<Evidence::Key, Verdict> judged_;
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
  for (const SpanRange stream : profile.timeline.spans_on(TrackKind::kStream)) classifier.classify(stream);
}

}  // namespace opscope
