#include "analysis/collectives/series.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/median.h"

namespace opscope {
namespace {

using AlignedCalls = std::vector<std::vector<CallRef>>;
using CallList = std::vector<const RankCall*>;

bool has_sequences(const std::vector<RankCalls>& ranks, const Series& series) {
  // The two ends of a transfer each count their own.
  return !series.is_point_to_point && std::ranges::all_of(series.sides, [&](const Series::Side& side) {
    return std::ranges::all_of(side.calls,
                               [&](uint32_t call) { return ranks[side.profile].calls[call].sequence != kUnknown; });
  });
}

// A replayed graph repeats its numbers, so each repeat is a collective of its own.
AlignedCalls by_sequence(const std::vector<RankCalls>& ranks, const Series& series) {
  std::map<std::pair<int64_t, int64_t>, std::vector<CallRef>> found;
  for (const Series::Side& side : series.sides) {
    std::map<int64_t, int64_t> repeats;
    for (const uint32_t call : side.calls) {
      const int64_t sequence = ranks[side.profile].calls[call].sequence;
      found[{repeats[sequence]++, sequence}].push_back({side.profile, call});
    }
  }
  AlignedCalls aligned;
  for (auto& entry : found) aligned.push_back(std::move(entry.second));
  return aligned;
}

// How badly the ends disagree, whatever the clocks, if call i is the model's call i + shift.
std::optional<Nanos> misfit(const CallList& calls, const CallList& model, int64_t shift) {
  constexpr size_t kFewestPairs = 3, kMostPairs = 512;
  std::vector<Nanos> differences;
  for (int64_t index = std::max<int64_t>(0, -shift); index < std::ssize(calls) && index + shift < std::ssize(model);
       ++index) {
    differences.push_back((calls[index]->end() - calls.front()->start) -
                          (model[index + shift]->end() - model.front()->start));
    if (differences.size() == kMostPairs) break;
  }
  if (differences.size() < kFewestPairs) return std::nullopt;
  return median_deviation(std::move(differences));
}

// A capture may miss calls at either end. `likely` stands unless another shift fits far better.
int64_t best_shift(const CallList& calls, const CallList& model, int64_t likely, int64_t slack) {
  constexpr int64_t kFarthest = 64, kClearlyBetter = 4;
  const std::optional<Nanos> of_likely = misfit(calls, model, likely);
  if (!of_likely) return likely;
  const int64_t fewer = std::ssize(model) - std::ssize(calls);
  int64_t best = likely;
  Nanos least = *of_likely / kClearlyBetter;
  const int64_t last = std::min(std::max<int64_t>(fewer, 0) + slack, likely + kFarthest);
  for (int64_t shift = std::max(std::min<int64_t>(fewer, 0) - slack, likely - kFarthest); shift <= last; ++shift) {
    const std::optional<Nanos> own = misfit(calls, model, shift);
    if (own && *own < least) std::tie(best, least) = std::pair(shift, *own);
  }
  return best;
}

// Calls are counted within their step, so that one that a rank lacks does not upset the rest of the run.
struct Segment {
  enum Place : uint8_t { kBefore, kStep, kAfterStep, kWhole };
  int64_t step = kUnknown;
  Place place = kBefore;

  auto operator<=>(const Segment&) const = default;
};

Segment segment_of(const RankCalls& rank, const RankCall& call) {
  if (call.step != kNoStep) {
    const std::optional<int64_t> number = rank.steps[call.step].number;
    return {number.value_or(0), number ? Segment::kStep : Segment::kWhole};
  }
  const auto after =
      std::ranges::upper_bound(rank.steps, call.start, {}, [](const TimedStep& step) { return step.host.start; });
  if (after == rank.steps.begin()) return {};
  return {std::prev(after)->number.value_or(0), Segment::kAfterStep};
}

// The first of the sides that have the commonest number of calls; of two numbers as common, the greater.
const Series::Side& typical_side(const std::vector<Series::Side>& sides) {
  std::map<size_t, size_t> counts;
  for (const Series::Side& side : sides) ++counts[side.calls.size()];
  return *std::ranges::max_element(
      sides, {}, [&](const Series::Side& side) { return std::pair(counts[side.calls.size()], side.calls.size()); });
}

void line_up_segment(const std::vector<RankCalls>& ranks, const std::vector<Series::Side>& sides, Segment::Place place,
                     bool may_lack_start, AlignedCalls& aligned) {
  const auto calls_of = [&](const Series::Side& side) {
    CallList calls;
    for (const uint32_t call : side.calls) calls.push_back(&ranks[side.profile].calls[call]);
    return calls;
  };
  const CallList model = calls_of(typical_side(sides));
  // Without steps, captures that hold as many calls need not have begun at the same one.
  const int64_t slack = place == Segment::kWhole ? std::min<int64_t>(std::ssize(model) / 8, 16) : 0;
  std::map<int64_t, std::vector<CallRef>> found;
  for (const Series::Side& side : sides) {
    const int64_t fewer = std::ssize(model) - std::ssize(side.calls);
    const int64_t shift =
        fewer == 0 && slack == 0 ? 0 : best_shift(calls_of(side), model, may_lack_start ? fewer : 0, slack);
    for (int64_t index = 0; index < std::ssize(side.calls); ++index)
      found[index + shift].push_back({side.profile, side.calls[index]});
  }
  for (auto& entry : found) aligned.push_back(std::move(entry.second));
}

AlignedCalls by_order(const std::vector<RankCalls>& ranks, const Series& series) {
  std::map<Segment, std::vector<Series::Side>> segments;
  std::map<uint32_t, Segment> last_segments;
  for (const Series::Side& side : series.sides) {
    for (const uint32_t call : side.calls) {
      const Segment segment = segment_of(ranks[side.profile], ranks[side.profile].calls[call]);
      std::vector<Series::Side>& sides = segments[segment];
      if (sides.empty() || sides.back().profile != side.profile) sides.push_back({side.profile});
      sides.back().calls.push_back(call);
      last_segments[side.profile] = segment;
    }
  }
  AlignedCalls aligned;
  bool before_steps = true;
  for (const auto& entry : segments) {
    const Segment segment = entry.first;
    const bool all_go_on = std::ranges::all_of(
        entry.second, [&](const Series::Side& side) { return last_segments[side.profile] > segment; });
    line_up_segment(ranks, entry.second, segment.place, before_steps && all_go_on, aligned);
    before_steps = segment.place == Segment::kBefore;
  }
  return aligned;
}

}  // namespace

AlignedCalls line_up(const std::vector<RankCalls>& ranks, const Series& series) {
  return has_sequences(ranks, series) ? by_sequence(ranks, series) : by_order(ranks, series);
}

}  // namespace opscope
