#include "analysis/time/repetition.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <span>

#include "analysis/time/stages.h"
#include "base/median.h"
#include "catalog/collectives.h"
#include "model/runtime_calls.h"

namespace opscope {
namespace {

// A training step ends with the optimizer that follows its passes, however many they are. Where batches are loaded, it
// also takes a batch, so that the two optimizers of an adversarial model make one step.
std::vector<Interval> training_windows(const Timeline& timeline) {
  const auto loads = std::ranges::count(timeline.stage_marks, Stage::kDataLoader, &StageMark::stage);
  std::vector<Interval> windows;
  bool has_batch = loads < 2, has_forward = false, has_backward = false, has_just_ended = false;
  for (const StageMark& mark : timeline.stage_marks) {
    if (mark.stage != Stage::kOptimizer) {
      has_just_ended = false;
      has_batch |= mark.stage == Stage::kDataLoader;
      has_forward |= mark.stage == Stage::kForward;
      has_backward |= mark.stage == Stage::kBackward && has_forward;
    } else if (has_just_ended) {
      windows.back().end = std::max(windows.back().end, mark.window.end);
    } else if (has_backward && (has_batch || windows.empty())) {
      const Nanos start = windows.empty() ? timeline.extent.start : windows.back().end;
      windows.push_back({start, std::max(start, mark.window.end)});
      has_batch = loads < 2;
      has_forward = has_backward = false;
      has_just_ended = true;
    }
  }
  return windows;
}

// What a call says about the loop that it is in. Layers do none of the last three as a rule.
enum class Hint : uint8_t { kNone, kComputes, kWaits, kReplaysGraph, kLoads };

// An outermost operator, a launch outside any, or a kernel.
struct Item {
  Interval window;
  StringId name{};
  StringId shapes{};
  Hint hint = Hint::kNone;
};

class ItemLister {
 public:
  explicit ItemLister(const Profile& profile)
      : timeline_(profile.timeline),
        spans_(timeline_.spans),
        loading_(marked_time(timeline_, Stage::kDataLoader)),
        backward_(marked_time(timeline_, Stage::kBackward)),
        first_work_(spans_.size(), kNoSpan) {
    for (const SpanRange stream : timeline_.spans_on(TrackKind::kStream)) {
      for (const SpanId id : stream) {
        if (spans_.cause[id] == kNoSpan) continue;
        first_work_[spans_.cause[id]] = std::min(first_work_[spans_.cause[id]], id);
        has_launches_ = true;
      }
    }
  }

  bool has_launches() const { return has_launches_; }

  // Those of the thread that has the most; or the kernels of the fullest stream, where the host's calls launch nothing.
  std::vector<Item> list() {
    std::vector<Item> most;
    for (const SpanRange stream : has_launches_ ? std::vector<SpanRange>() : timeline_.spans_on(TrackKind::kStream)) {
      if (stream.size() > most.size()) most = of_stream(stream);
    }
    if (!most.empty()) return most;
    for (const SpanRange thread : timeline_.spans_on(TrackKind::kThread)) {
      if (thread.size() <= most.size()) continue;
      std::vector<Item> items = of_thread(thread);
      if (items.size() > most.size() &&
          std::ranges::any_of(items, [](const Item& one) { return one.hint != Hint::kNone; }))
        most = std::move(items);
    }
    return most;
  }

 private:
  std::vector<Item> of_stream(SpanRange stream) const {
    std::vector<Item> items;
    for (const SpanId id : stream) {
      items.push_back({spans_.interval(id), spans_.name[id], timeline_.details_of(id).input_shapes,
                       spans_.kind[id] == SpanKind::kCompute ? Hint::kComputes : Hint::kNone});
    }
    return items;
  }

  Hint hint_of(SpanId id) {
    const CallRole role = timeline_.class_of(id).role;
    if (role == CallRole::kGraphLaunch) return Hint::kReplaysGraph;
    if (role == CallRole::kSynchronize) return Hint::kWaits;
    if (!has_launches_) return spans_.kind[id] == SpanKind::kOperator ? Hint::kComputes : Hint::kNone;
    return first_work_[id] != kNoSpan && spans_.kind[first_work_[id]] == SpanKind::kCompute ? Hint::kComputes
                                                                                            : Hint::kNone;
  }

  std::vector<Item> of_thread(SpanRange thread) {
    std::vector<Item> items;
    for (const SpanId id : thread) {
      const Hint hint = hint_of(id);
      if (!items.empty() && spans_.start[id] < items.back().window.end) {
        items.back().hint = std::max(items.back().hint, hint);
      } else if (spans_.kind[id] == SpanKind::kAnnotation && loading_.contains(spans_.start[id]) &&
                 loading_.contains(spans_.end(id) - 1) && !loading_.contains(spans_.end(id))) {
        items.push_back({spans_.interval(id), spans_.name[id], {}, Hint::kLoads});
      } else if (spans_.kind[id] == SpanKind::kOperator && !backward_.contains(spans_.start[id])) {
        items.push_back({spans_.interval(id), spans_.name[id], timeline_.details_of(id).input_shapes, hint});
      } else if (spans_.kind[id] == SpanKind::kRuntime && (first_work_[id] != kNoSpan || hint != Hint::kNone) &&
                 !backward_.contains(spans_.start[id])) {
        const bool is_named_by_work = first_work_[id] != kNoSpan && hint != Hint::kReplaysGraph;
        items.push_back({spans_.interval(id), spans_.name[is_named_by_work ? first_work_[id] : id], {}, hint});
      }
    }
    return items;
  }

  const Timeline& timeline_;
  const Spans& spans_;
  IntervalSet loading_;
  IntervalSet backward_;
  std::vector<SpanId> first_work_;  // By launch.
  bool has_launches_ = false;
};

using Items = std::span<const Item>;

bool have_same_names(Items a, Items b) { return std::ranges::equal(a, b, {}, &Item::name, &Item::name); }

// Cuts the items at the given occurrences of one name, then moves the cuts back to where the repeats begin.
std::vector<Items> cut_into_repeats(Items items, const std::vector<size_t>& cuts) {
  std::vector<size_t> lengths;
  for (size_t index = 1; index < cuts.size(); ++index) lengths.push_back(cuts[index] - cuts[index - 1]);
  const size_t length = lower_median(lengths);
  size_t back = 0;
  while (back < cuts[0] && back + 1 < lengths[0] && items[cuts[0] - back - 1].name == items[cuts[1] - back - 1].name)
    ++back;
  std::vector<Items> repeats;
  for (size_t index = 0; index + 1 < cuts.size(); ++index)
    repeats.push_back(items.subspan(cuts[index] - back, lengths[index]));
  if (cuts.back() - back + length <= items.size()) {
    const Items last = items.subspan(cuts.back() - back, length);
    if (have_same_names(last, repeats.back()) || have_same_names(last, repeats[repeats.size() / 2]))
      repeats.push_back(last);
  }
  return repeats;
}

// A pass through a model has work of its own before and after its layers. A loop has at most a set-up before it.
bool are_iterations(Items items, const std::vector<Items>& repeats) {
  const Items typical = repeats[repeats.size() / 2];
  const size_t alike = std::ranges::count_if(repeats, [&](Items one) { return have_same_names(one, typical); });
  if (alike < 2 || 2 * alike * typical.size() < items.size()) return false;
  absl::flat_hash_set<StringId> names;
  Hint hint = Hint::kNone;
  for (const Item& item : typical) {
    names.insert(item.name);
    hint = std::max(hint, item.hint);
  }
  const auto has_other_work = [&](Items part) {
    return std::ranges::any_of(
        part, [&](const Item& item) { return item.hint == Hint::kComputes && !names.contains(item.name); });
  };
  if (hint == Hint::kLoads) return true;
  if (hint == Hint::kNone || (names.size() < 2 && hint != Hint::kReplaysGraph)) return false;
  if (has_other_work({repeats.back().data() + repeats.back().size(), items.data() + items.size()})) return false;
  if (hint != Hint::kComputes) return true;
  const auto has_same_shapes = [&](Items one) {
    return std::ranges::equal(one, typical, {}, &Item::shapes, &Item::shapes);
  };
  return !has_other_work({items.data(), repeats.front().data()}) && std::ranges::count_if(repeats, has_same_shapes) > 2;
}

// What runs once in an iteration is rarer than anything in its layers, so the rarest names are tried first.
std::vector<Items> find_iterations(Items items) {
  constexpr size_t kMostTries = 24, kTriesForACount = 2, kMostInAnIteration = 4;
  absl::flat_hash_map<StringId, std::vector<size_t>> by_name;
  for (size_t index = 0; index < items.size(); ++index) by_name[items[index].name].push_back(index);
  std::vector<const std::vector<size_t>*> names;
  for (const auto& name : by_name) {
    if (name.second.size() > 1) names.push_back(&name.second);
  }
  std::ranges::sort(names, {}, [&](const std::vector<size_t>* places) {
    return std::tuple(items[places->front()].hint != Hint::kLoads, places->size(), places->front());
  });
  for (size_t stride = 1; stride <= kMostInAnIteration; ++stride) {
    size_t tries = 0;
    for (size_t name = 0; name < names.size() && tries < kMostTries; ++name) {
      if (name >= kTriesForACount && names[name - kTriesForACount]->size() == names[name]->size()) continue;
      ++tries;
      std::vector<size_t> cuts;
      for (size_t index = 0; index < names[name]->size(); index += stride) cuts.push_back((*names[name])[index]);
      if (cuts.size() < 2) continue;
      std::vector<Items> repeats = cut_into_repeats(items, cuts);
      if (are_iterations(items, repeats)) return repeats;
    }
  }
  return {};
}

// The calls of one kind of collective on one stream, by start.
struct CollectiveSeries {
  std::vector<Interval> calls;
  Nanos time = 0;
  bool is_between_pair = false;
};

std::vector<CollectiveSeries> collective_series(const Profile& profile) {
  const Spans& spans = profile.timeline.spans;
  std::vector<CollectiveSeries> all;
  for (const SpanRange stream : profile.timeline.spans_on(TrackKind::kStream)) {
    std::map<std::string_view, CollectiveSeries> by_operation;
    for (const SpanId id : stream) {
      if (spans.kind[id] != SpanKind::kCommunication) continue;
      const std::string_view operation = collective_operation_in(profile.name_of(id));
      CollectiveSeries& series = by_operation[operation];
      series.calls.push_back(spans.interval(id));
      series.time += spans.duration[id];
      series.is_between_pair = is_between_pair(operation);
    }
    for (auto& entry : by_operation) all.push_back(std::move(entry.second));
  }
  return all;
}

// Without the host, one stream's repeats may be the layers of a pipeline stage. A step holds each of its transfers and
// large collectives at least once, so the rarest of those counts the steps. Empty if the repeats do not fit that count.
std::vector<Interval> joined_by_collectives(const Profile& profile, std::vector<Interval> windows,
                                            const std::vector<Items>& repeats) {
  const std::vector<CollectiveSeries> all = collective_series(profile);
  const Interval whole = hull(windows.front(), windows.back());
  std::vector<size_t> counts;
  for (const CollectiveSeries& series : all) {
    const auto is_in_loop = [&](Interval call) { return whole.contains(call.start); };
    const bool is_large = series.time > whole.length() / 20 && std::ranges::any_of(series.calls, is_in_loop);
    if ((series.is_between_pair || is_large) && 2 * series.calls.size() <= repeats.size())
      counts.push_back(series.calls.size());
  }
  if (counts.empty()) return windows;
  const size_t steps = std::ranges::min(counts);
  counts.push_back(repeats.size());
  if (steps < 2 || std::ranges::any_of(counts, [&](size_t count) { return count % steps != 0; })) return {};
  const size_t each = repeats.size() / steps;
  std::vector<Interval> kernels;
  for (size_t step = 0; step < steps; ++step)
    kernels.push_back(hull(repeats[step * each].front().window, repeats[step * each + each - 1].back().window));
  windows = kernels;
  for (const CollectiveSeries& series : all) {
    for (size_t call = 0; call < series.calls.size() && series.calls.size() % steps == 0; ++call) {
      const size_t step = call / (series.calls.size() / steps);
      const Interval time = series.calls[call];
      if ((step > 0 && time.end < kernels[step - 1].end) || (step + 1 < steps && time.start > kernels[step + 1].start))
        return {};
      windows[step] = hull(windows[step], time);
    }
  }
  for (size_t step = 1; step < steps; ++step)
    windows[step].start = windows[step - 1].end = std::min(windows[step - 1].end, kernels[step].start);
  return windows;
}

}  // namespace

std::vector<Interval> repeated_windows(const Profile& profile) {
  // An NPU's units are traced for one inference, and a table of collectives is no whole step.
  if (profile.has(Facet::kUnitCosts) || profile.lacks_kernels) return {};
  std::vector<Interval> windows = training_windows(profile.timeline);
  if (windows.size() == 1) return {};
  if (!windows.empty()) return windows;
  ItemLister lister(profile);
  const std::vector<Item> items = lister.list();
  const std::vector<Items> repeats = find_iterations(items);
  // The time between two iterations goes to the later, which waits for whatever happens then.
  for (const Items repeat : repeats) {
    const Nanos start = windows.empty() ? repeat.front().window.start : windows.back().end;
    windows.push_back({start, std::max(start, repeat.back().window.end)});
  }
  return windows.empty() || lister.has_launches() ? windows : joined_by_collectives(profile, windows, repeats);
}

}  // namespace opscope
