#include "analysis/structure/layers.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

#include "analysis/structure/module_layers.h"
#include "analysis/structure/repeated_blocks.h"
#include "analysis/time/stages.h"
#include "base/adaptive_sort.h"
#include "base/median.h"
#include "catalog/scopes.h"

namespace opscope {
namespace {

constexpr int kNoLayer = -1;
using LayerOf = std::vector<int>;  // By a call's place in its step.

// Some libraries number each call of a collective in its name, so here they all go by one.
StringId name_in_layer(const Profile& profile, SpanId id) {
  return profile.timeline.spans.kind[id] == SpanKind::kCommunication ? StringId::kEmpty
                                                                     : profile.timeline.spans.name[id];
}

// By step and then by start.
std::vector<std::vector<SpanId>> calls_by_step(const Scope& scope, const std::vector<TimedStep>& steps) {
  const Spans& spans = scope.spans();
  std::vector<std::vector<SpanId>> calls(steps.size());
  const bool on_device = scope.profile().has(Facet::kDeviceWork);
  for_work_of_steps(scope.timeline(), scope.profile_steps(), steps,
                    [&](SpanId id, size_t step) { calls[step].push_back(id); });
  for (const SpanRange thread : on_device ? std::vector<SpanRange>() : scope.timeline().spans_on(TrackKind::kThread)) {
    Nanos covered = kUnknown;
    for (const SpanId id : thread) {
      if (spans.kind[id] != SpanKind::kOperator || spans.start[id] < covered) continue;
      covered = spans.end(id);
      if (const std::optional<size_t> step = step_at(steps, spans.start[id])) calls[*step].push_back(id);
    }
  }
  for (std::vector<SpanId>& own : calls) {
    // Work without a launch is an earlier step's, if the others have one.
    const auto is_unlinked = [&](SpanId id) { return on_device && spans.cause[id] == kNoSpan; };
    if (!own.empty() && 2 * std::ranges::count_if(own, is_unlinked) < std::ssize(own)) std::erase_if(own, is_unlinked);
    adaptive_sort(own.begin(), own.end(), [&](SpanId a, SpanId b) {
      if (spans.start[a] != spans.start[b]) return spans.start[a] < spans.start[b];
      return std::pair(scope.profile().name_of(a), a) < std::pair(scope.profile().name_of(b), b);
    });
  }
  return calls;
}

class LayerFinder {
 public:
  LayerFinder(const Scope& scope, const std::vector<std::vector<SpanId>>& calls)
      : scope_(scope),
        spans_(scope.spans()),
        stages_(scope.timeline()),
        has_backward_(std::ranges::count(scope.timeline().stage_marks, Stage::kBackward, &StageMark::stage) > 0) {
    if (!scope.profile().has(Facet::kModules)) return;
    modules_ = map_modules(scope.profile());
    for (std::string& path : modules_.paths) {
      is_backward_path_.push_back(is_backward_scope(path));
      path = module_of_scope(path);
    }
    std::vector<Nanos> times(modules_.paths.size());
    Nanos total = 0, in_layers = 0;
    for (const std::vector<SpanId>& own : calls) {
      for (const SpanId id : own) times[modules_.of_span[id]] += std::max<Nanos>(spans_.duration[id], 1);
    }
    const std::vector<std::string> layers = layers_among_modules(modules_, times);
    if (layers.empty()) return;
    std::map<std::string, int> numbers;
    layer_of_path_.resize(layers.size(), kNoLayer);
    for (const std::vector<SpanId>& own : calls) {
      for (const SpanId id : own) {
        const uint32_t path = modules_.of_span[id];
        total += spans_.duration[id];
        if (layers[path].empty()) continue;
        in_layers += spans_.duration[id];
        if (layer_of_path_[path] != kNoLayer) continue;
        const auto number = numbers.try_emplace(layers[path], numbers.size());
        if (number.second) names.push_back(layers[path]);
        layer_of_path_[path] = number.first->second;
      }
    }
    // Modules may be recorded for only a few steps, as where the others replay a graph.
    if (5 * in_layers < total) names.clear();
  }

  Stage stage_of(SpanId id) const {
    if (has_backward_) return stages_.at(scope_.anchor(id));
    return !is_backward_path_.empty() && is_backward_path_[modules_.of_span[id]] ? Stage::kBackward : Stage::kForward;
  }

  LayerOf layers_of(const std::vector<SpanId>& calls) {
    LayerOf layers(calls.size(), kNoLayer);
    if (!names.empty()) {
      for (size_t index = 0; index < calls.size(); ++index)
        layers[index] = layer_of_path_[modules_.of_span[calls[index]]];
      if (std::ranges::any_of(layers, [](int layer) { return layer != kNoLayer; })) return layers;
    }
    std::array<std::vector<size_t>, 2> passes;  // Forward, backward.
    for (size_t index = 0; index < calls.size(); ++index) {
      const Stage stage = stage_of(calls[index]);
      if (stage != Stage::kOptimizer && stage != Stage::kDataLoader)
        passes[stage == Stage::kBackward ? 1 : 0].push_back(index);
    }
    const Passes& forward = blocks_of(calls, passes[0]);
    if (forward.empty()) return layers;
    const int count = forward.front().size();
    const auto fill = [&](const Passes& found, const std::vector<size_t>& places, bool is_reversed) {
      for (const std::vector<ItemRange>& pass : found) {
        for (int layer = 0; layer < count && std::ssize(pass) == count; ++layer) {
          for (size_t at = pass[layer].first; at < pass[layer].last; ++at)
            layers[places[at]] = is_reversed ? count - 1 - layer : layer;
        }
      }
    };
    fill(forward, passes[0], false);
    if (!passes[1].empty() && !follow_links(calls, passes[0], passes[1], layers))
      fill(blocks_of(calls, passes[1]), passes[1], true);
    return layers;
  }

  std::vector<std::string> names;  // Of the layers' modules.

 private:
  using Passes = std::vector<std::vector<ItemRange>>;

  // Most steps of a run repeat one of a few sequences.
  const Passes& blocks_of(const std::vector<SpanId>& calls, const std::vector<size_t>& places) {
    std::vector<StringId> key(places.size());
    std::ranges::transform(places, key.begin(),
                           [&](size_t place) { return name_in_layer(scope_.profile(), calls[place]); });
    const auto known = blocks_.try_emplace(std::move(key));
    if (!known.second) return known.first->second;
    std::vector<SequenceItem> items;
    items.reserve(places.size());
    for (const size_t place : places)
      items.push_back({name_in_layer(scope_.profile(), calls[place]), &scope_.profile().class_of(calls[place])});
    return known.first->second = repeated_blocks(items);
  }

  // Gives backward work the layer of the first forward call that did not end before its forward operator began.
  bool follow_links(const std::vector<SpanId>& calls, const std::vector<size_t>& forward,
                    const std::vector<size_t>& backward, LayerOf& layers) const {
    const auto host_end = [&](size_t place) {
      const SpanId id = calls[place];
      return spans_.end(is_device_work(spans_.kind[id]) && spans_.cause[id] != kNoSpan ? spans_.cause[id] : id);
    };
    bool has_links = false;
    for (const size_t place : backward) {
      SpanId op = is_device_work(spans_.kind[calls[place]]) ? spans_.cause[calls[place]] : calls[place];
      while (op != kNoSpan && spans_.cause[op] == kNoSpan) op = spans_.parent[op];
      if (op == kNoSpan) continue;
      const auto found = std::ranges::partition_point(
          forward, [&](size_t one) { return host_end(one) <= spans_.start[spans_.cause[op]]; });
      if (found != forward.end()) layers[place] = layers[*found];
      has_links = true;
    }
    return has_links;
  }

  const Scope& scope_;
  const Spans& spans_;
  HostStages stages_;
  bool has_backward_;
  ModuleMap modules_;
  std::vector<int> layer_of_path_;
  std::vector<bool> is_backward_path_;
  absl::flat_hash_map<std::vector<StringId>, Passes> blocks_;
};

int layer_count(const LayerOf& layers) { return layers.empty() ? 0 : std::ranges::max(layers) + 1; }

// Layers of a kind run the same kernels, but for a variant or two, as the first layer's norm is.
void sort_into_kinds(ModelLayers& found) {
  constexpr size_t kMostKinds = 64;
  std::vector<size_t> examples;
  const auto are_alike = [&](const LayerPart& a, const LayerPart& b) {
    Nanos own = 0;
    for (const auto& [one, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
      for (const auto& [name, time] : one->by_name) own += other->by_name.contains(name) ? 0 : time;
    }
    return 30 * own <= a.time() + b.time();
  };
  for (size_t layer = 0; layer < found.layers.size(); ++layer) {
    const auto kind = std::ranges::find_if(
        examples, [&](size_t other) { return are_alike(found.layers[layer], found.layers[other]); });
    found.kinds.push_back(kind - examples.begin());
    if (kind == examples.end() && examples.size() < kMostKinds) examples.push_back(layer);
  }
  const size_t commonest =
      *std::ranges::max_element(found.kinds, {}, [&](size_t kind) { return std::ranges::count(found.kinds, kind); });
  std::vector<std::pair<Nanos, size_t>> times;
  for (size_t layer = 0; layer < found.layers.size(); ++layer) {
    if (found.kinds[layer] == commonest) times.emplace_back(found.layers[layer].time(), layer);
  }
  found.typical = lower_median(std::move(times)).second;
}

LayerCall described_call(const Profile& profile, SpanId id) {
  const Timeline& timeline = profile.timeline;
  const Details& own = timeline.details_of(id);
  const SpanId op = own.operator_type != StringId::kEmpty || !is_device_work(timeline.spans.kind[id])
                        ? kNoSpan
                        : timeline.enclosing(timeline.spans.cause[id], SpanKind::kOperator);
  return {std::string(profile.name_of(id)),
          std::string(op != kNoSpan ? profile.name_of(op) : profile.strings[own.operator_type]),
          std::string(profile.strings[(op != kNoSpan ? timeline.details_of(op) : own).input_shapes]),
          profile.class_of(id).family, timeline.spans.duration[id]};
}

}  // namespace

Nanos LayerPart::time() const { return std::accumulate(families.begin(), families.end(), Nanos{0}); }

ModelLayers find_layers(const Scope& scope, const std::vector<TimedStep>& steps) {
  constexpr int kMostLayers = 4096;  // More are the rounds of a loop.
  const Profile& profile = scope.profile();
  const Spans& spans = scope.spans();
  const std::vector<std::vector<SpanId>> calls = calls_by_step(scope, steps);
  LayerFinder finder(scope, calls);
  std::vector<LayerOf> layers;
  std::map<int, int64_t> counts;
  for (const std::vector<SpanId>& own : calls) {
    const int count = layer_count(layers.emplace_back(finder.layers_of(own)));
    if (count > 0 && count <= kMostLayers) ++counts[count];
  }
  if (counts.empty()) return {};
  const auto [count, usual_steps] = *std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; });

  ModelLayers found{usual_steps, std::ssize(steps) - usual_steps, finder.names, std::vector<LayerPart>(count)};
  if (std::ssize(found.modules) != count) found.modules.clear();
  absl::flat_hash_map<std::pair<LayerPart*, StringId>, Nanos> by_name;
  std::vector<size_t> usual;
  for (size_t step = 0; step < steps.size(); ++step) {
    if (layer_count(layers[step]) != count) continue;
    usual.push_back(step);
    bool has_begun = false;
    for (size_t place = 0; place < calls[step].size(); ++place) {
      const SpanId id = calls[step][place];
      const int layer = layers[step][place];
      has_begun |= layer != kNoLayer;
      LayerPart& part = layer != kNoLayer ? found.layers[layer] : has_begun ? found.after : found.before;
      part.families[static_cast<size_t>(profile.class_of(id).family)] += spans.duration[id];
      ++part.calls;
      if (finder.stage_of(id) == Stage::kBackward) part.backward += spans.duration[id];
      by_name[{&part, name_in_layer(profile, id)}] += spans.duration[id];
    }
  }
  for (const auto& [key, time] : by_name)
    key.first->by_name[std::string(key.second == StringId::kEmpty ? "(communication)" : profile.strings[key.second])] =
        time;

  sort_into_kinds(found);
  const size_t shown = usual[usual.size() / 2];
  for (size_t place = 0; place < calls[shown].size(); ++place) {
    if (layers[shown][place] == static_cast<int>(found.typical))
      found.typical_calls.push_back(described_call(profile, calls[shown][place]));
  }
  return found;
}

}  // namespace opscope
