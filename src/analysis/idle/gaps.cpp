#include "analysis/idle/gaps.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "analysis/common/stages.h"
#include "base/adaptive_sort.h"
#include "base/text.h"

namespace opscope {
namespace {

// A device goes from one queued kernel to the next well within this. After longer, something held the work back.
constexpr Nanos kLongestHandover = 30'000;

// The calls in which a thread that feeds this device waited for it, by start.
std::vector<Interval> blocking_calls(const Profile& profile, const std::vector<SpanId>& work, const IntervalSet& busy) {
  const Spans& spans = profile.timeline.spans;
  std::set<TrackId> feeders;
  for (const SpanId id : work) {
    if (spans.cause[id] != kNoSpan && spans.kind[id] != SpanKind::kMemory) feeders.insert(spans.track[spans.cause[id]]);
  }
  std::vector<Interval> calls;
  std::vector<std::optional<bool>> blocks(profile.strings.size());
  for (const TrackId thread : feeders) {
    for (const SpanId id : profile.timeline.tracks[thread].spans) {
      if (spans.kind[id] != SpanKind::kRuntime) continue;
      std::optional<bool>& known = blocks[index_of(spans.name[id])];
      if (!known) known = is_blocking_call(profile.name_of(id));
      if (*known) calls.push_back(spans.interval(id));
    }
  }
  // An "asynchronous" copy to pageable memory blocks too: it is called while the device is busy and outlasts its copy.
  for (const SpanId id : work) {
    const SpanId call = spans.cause[id];
    if (spans.kind[id] != SpanKind::kMemory || call == kNoSpan || spans.kind[call] != SpanKind::kRuntime) continue;
    if (!feeders.contains(spans.track[call]) || spans.end(id) > spans.end(call)) continue;
    if (!busy.clipped({spans.start[call], spans.start[call] + 1}).empty()) calls.push_back(spans.interval(call));
  }
  std::ranges::sort(calls, {}, &Interval::start);
  return calls;
}

// Takes the gaps of one device in order.
class GapJudge {
 public:
  GapJudge(const Spans& spans, const IntervalSet& loading, std::vector<Interval> blocking)
      : spans_(spans), loading_(loading), blocking_(std::move(blocking)), blocked_(blocking_) {}

  std::vector<IdlePiece> pieces(Interval gap, SpanId next) {
    const SpanId launch = spans_.cause[next];
    if (launch == kNoSpan) return {{gap, IdleCause::kNoLaunch}};
    if (spans_.end(launch) <= gap.start) {
      return {{gap, gap.length() < kLongestHandover ? IdleCause::kBetweenKernels : IdleCause::kHeld}};
    }
    const Nanos launched = std::clamp(spans_.start[launch], gap.start, gap.end);
    std::vector<IdlePiece> pieces = before_launch({gap.start, launched});
    if (launched < gap.end) pieces.push_back({{launched, gap.end}, IdleCause::kLaunchLatency});
    return pieces;
  }

 private:
  std::vector<IdlePiece> before_launch(Interval wait) {
    std::vector<IdlePiece> pieces;
    const auto add = [&](const IntervalSet& set, IdleCause cause) {
      for (const Interval window : set.intervals()) pieces.push_back({window, cause});
    };
    const IntervalSet loading = loading_.clipped(wait);
    const IntervalSet lost({{wait.start, std::min(wait.end, wait.start + head_start_lost(wait.start))}});
    const IntervalSet sync = blocked_.clipped(wait).united(lost).without(loading);
    add(loading, IdleCause::kDataLoading);
    add(sync, IdleCause::kSync);
    add(IntervalSet({wait}).without(loading).without(sync), IdleCause::kHostLate);
    std::ranges::sort(pieces, {}, [](const IdlePiece& piece) { return piece.window.start; });
    return pieces;
  }

  // If the device ran dry while the host waited for it, the host is behind by the whole of that call, and no more.
  Nanos head_start_lost(Nanos dry) {
    for (; started_ < blocking_.size() && blocking_[started_].start <= dry; ++started_) {
      open_.push_back(blocking_[started_]);
    }
    std::erase_if(open_, [&](Interval call) { return call.end < dry; });
    Nanos longest = 0;
    for (const Interval call : open_) longest = std::max(longest, call.length());
    return longest;
  }

  const Spans& spans_;
  const IntervalSet& loading_;
  std::vector<Interval> blocking_;
  IntervalSet blocked_;
  size_t started_ = 0;
  std::vector<Interval> open_;
};

}  // namespace

std::string_view cause_name(IdleCause cause) {
  static constexpr std::array<std::string_view, kIdleCauseCount> kNames = {
      "host_late", "data_loading", "synchronization", "launch_latency", "between_kernels", "held", "unlinked"};
  return kNames[static_cast<size_t>(cause)];
}

std::string_view cause_label(IdleCause cause) {
  static constexpr std::array<std::string_view, kIdleCauseCount> kLabels = {
      "Host late", "Data loading", "Synchronisation", "Launch latency", "Between kernels", "Held back", "No launch"};
  return kLabels[static_cast<size_t>(cause)];
}

IdleTime& IdleTime::operator+=(const IdleTime& other) {
  for (size_t cause = 0; cause < kIdleCauseCount; ++cause) by_cause[cause] += other.by_cause[cause];
  return *this;
}

Nanos IdleTime::total() const { return std::accumulate(by_cause.begin(), by_cause.end(), Nanos{0}); }

IdleCause IdleTime::main_cause() const {
  return static_cast<IdleCause>(std::ranges::max_element(by_cause) - by_cause.begin());
}

IdleTime Gap::time() const {
  IdleTime time;
  for (const IdlePiece& piece : pieces) time[piece.cause] += piece.window.length();
  return time;
}

bool is_blocking_call(std::string_view name) {
  if (contains(name, "Synchronize")) return true;
  const bool copies = contains(name, "Memcpy") && !contains(name, "Async") && !contains(name, "Graph");
  const std::string_view call = name.substr(0, name.find('_'));
  return copies || call == "cudaFree" || call == "hipFree";
}

std::vector<Gap> find_gaps(const Scope& scope) {
  if (scope.profile().lacks_kernels) return {};
  const Spans& spans = scope.spans();
  std::map<int64_t, std::vector<SpanId>> by_device;
  for (const SpanId id : scope.device_work()) by_device[scope.timeline().track_of(id).device.value_or(0)].push_back(id);
  const IntervalSet loading = marked_time(scope.timeline(), Stage::kDataLoader);
  std::vector<Gap> gaps;
  for (auto& entry : by_device) {
    std::vector<SpanId>& work = entry.second;
    adaptive_sort(work.begin(), work.end(), [&](SpanId a, SpanId b) {
      return spans.start[a] != spans.start[b] ? spans.start[a] < spans.start[b] : scope.anchor(a) < scope.anchor(b);
    });
    std::vector<Interval> busy;
    busy.reserve(work.size());
    for (const SpanId id : work) busy.push_back(spans.interval(id));
    GapJudge judge(spans, loading, blocking_calls(scope.profile(), work, IntervalSet(std::move(busy))));
    Nanos busy_until = spans.start[work.front()];
    for (const SpanId id : work) {
      const Interval window{busy_until, spans.start[id]};
      if (window.length() > 0) gaps.push_back({entry.first, window, id, judge.pieces(window, id)});
      busy_until = std::max(busy_until, spans.end(id));
    }
  }
  return gaps;
}

}  // namespace opscope
