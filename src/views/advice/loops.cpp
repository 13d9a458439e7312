#include "views/advice/loops.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>

#include "analysis/time/stages.h"
#include "base/text.h"
#include "views/advice/blame.h"

namespace opscope {
namespace {

using CallSequence = std::span<const SpanId>;

// Repeats of one period within a sequence.
struct Repeats {
  size_t first = 0;
  size_t period = 1;
  size_t count = 0;

  size_t length() const { return period * count; }
};

class LoopFinder {
 public:
  LoopFinder(const RuleContext& run, int64_t fewest) : run_(run), spans_(run.spans()), fewest_(fewest) {}

  std::vector<OperatorLoop> find() && {
    IntervalSet time = run_.host_windows();
    for (const Stage stage : {Stage::kDataLoader, Stage::kBackward, Stage::kOptimizer})
      time = time.without(run_.host_time_of(stage));
    const std::vector<SpanId> operators = operators_in(run_, time);

    // A call that holds a backward pass or a step's end is the training loop, so it is cut there.
    std::map<std::pair<SpanId, Nanos>, std::vector<SpanId>> by_call;
    std::optional<std::pair<TrackId, std::optional<TrackId>>> frames;
    for (const SpanId id : operators) {
      if (!frames || frames->first != spans_.track[id])
        frames = {spans_.track[id], run_.timeline().twin_of(spans_.track[id], TrackKind::kFrames)};
      if (!frames->second) continue;
      const Nanos part =
          std::prev(std::ranges::upper_bound(time.intervals(), spans_.start[id], {}, &Interval::start))->start;
      const size_t step = step_at(run_.scope().steps_or_whole(), spans_.start[id]).value_or(0);
      SpanId issued = id;
      for (SpanId frame = run_.timeline().span_at(*frames->second, spans_.start[id]); frame != kNoSpan;
           frame = spans_.parent[frame]) {
        if (spans_.end(frame) < spans_.end(id)) continue;
        if (spans_.kind[frame] == SpanKind::kModule) issued = frame;
        if (run_.profile().class_of(frame).origin == CodeOrigin::kFramework) continue;
        std::vector<SpanId>& list = by_call[{frame, std::max(part, run_.scope().steps_or_whole()[step].host.start)}];
        if (!list.empty() && list.back() == issued) break;
        list.push_back(std::exchange(issued, frame));
      }
    }
    for (const auto& [call, issued] : by_call) add_loops(call.first, issued);
    return std::move(loops_);
  }

 private:
  // Modules of one class are alike, whatever their number or index.
  uint32_t kind_of(SpanId id) {
    const auto known = kinds_.try_emplace(spans_.name[id], index_of(spans_.name[id]));
    if (known.second && spans_.kind[id] == SpanKind::kModule) {
      std::string name(run_.profile().name_of(id));
      std::erase_if(name, is_digit);
      known.first->second = module_kinds_.try_emplace(name, known.first->second).first->second;
    }
    return known.first->second;
  }

  static Repeats longest_repeats(const std::vector<uint32_t>& kinds, size_t from, size_t fewest) {
    constexpr size_t kLongestPeriod = 96;
    Repeats best;
    for (size_t period = 1; period <= kLongestPeriod && from + period * fewest <= kinds.size(); ++period) {
      size_t start = from;
      for (size_t at = from; at + period <= kinds.size(); ++at) {
        if (at + period < kinds.size() && kinds[at] == kinds[at + period]) continue;
        const Repeats found{start, period, (at - start) / period + 1};
        if (found.count >= fewest && found.length() > best.length()) best = found;
        start = at + 1;
      }
    }
    return best;
  }

  // Layers are distinct modules. So are heads or experts, but those take a part of a tensor each, or are joined after.
  bool is_over_layers(CallSequence body, CallSequence after) const {
    absl::flat_hash_set<StringId> modules;
    size_t calls = 0;
    for (const SpanId id : body) {
      if (spans_.kind[id] == SpanKind::kModule && ++calls > 0) modules.insert(spans_.name[id]);
    }
    const auto is_op = [&](SpanId id, std::string_view op) { return run_.profile().class_of(id).op == op; };
    const bool joins = std::ranges::any_of(after.first(std::min<size_t>(after.size(), 2)),
                                           [&](SpanId id) { return is_op(id, "concat"); });
    const bool splits = std::ranges::any_of(body, [&](SpanId id) { return is_op(id, "slice") || is_op(id, "index"); });
    return 2 * modules.size() > calls && !joins && !splits;
  }

  void add_loops(SpanId call, CallSequence issued) {
    constexpr size_t kIrregularLoop = 200;  // No function issues so many without a loop.
    if (std::ssize(issued) < fewest_) return;
    std::vector<uint32_t> kinds;
    for (const SpanId id : issued) kinds.push_back(kind_of(id));
    Repeats repeats = longest_repeats(kinds, 0, fewest_);
    if (issued.size() >= kIrregularLoop && 2 * repeats.length() < issued.size()) {
      absl::flat_hash_map<uint32_t, size_t> counts;
      size_t most = 0;
      for (const uint32_t kind : kinds) most = std::max(most, ++counts[kind]);
      repeats = {0, issued.size() / most, most};
    }
    if (repeats.count == 0) return;
    const CallSequence body = issued.subspan(repeats.first, repeats.length());
    // A few operators of one kind in a row, as the projections of attention, are no loop.
    if (body.size() < 4 * static_cast<size_t>(fewest_) &&
        std::ranges::all_of(body, [&](SpanId id) { return spans_.kind[id] == SpanKind::kOperator; }))
      return;
    if (is_over_layers(body, issued.subspan(repeats.first + body.size()))) return;
    loops_.push_back({run_.sources().place_of(call),
                      {spans_.start[body.front()], spans_.end(body.back())},
                      static_cast<int64_t>(repeats.count)});
  }

  const RuleContext& run_;
  const Spans& spans_;
  int64_t fewest_;
  absl::flat_hash_map<StringId, uint32_t> kinds_;
  std::map<std::string, uint32_t> module_kinds_;
  std::vector<OperatorLoop> loops_;
};

}  // namespace

std::vector<OperatorLoop> find_loops(const RuleContext& run, int64_t fewest_iterations) {
  return LoopFinder(run, std::max<int64_t>(fewest_iterations, 2)).find();
}

}  // namespace opscope
