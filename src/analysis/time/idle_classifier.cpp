#include "analysis/time/idle_classifier.h"

#include <algorithm>
#include <set>

#include "analysis/time/stages.h"
#include "base/adaptive_sort.h"
#include "base/median.h"
#include "model/runtime_calls.h"

namespace opscope {
namespace {

// A device goes from one queued kernel to the next well within this. After longer, something held the work back.
constexpr Nanos kLongestHandover = 30'000;
// A call that takes longer is blocked; and a launch, or the start of its work, after the second.
constexpr Nanos kLongestCall = 100'000, kLongestLaunch = 1'000'000;
constexpr Nanos kLongestSetUp = 200'000'000;

// Stretches between two launches or waits that are long, and far longer than usual.
IntervalSet pauses_between(std::vector<Nanos> launches, const IntervalSet& waiting, Interval extent) {
  constexpr Nanos kShortestPause = 1'000'000, kTimesUsual = 10;
  constexpr size_t kFewestToTell = 8;
  if (launches.empty()) return {};
  adaptive_sort(launches.begin(), launches.end(), std::less<>());
  launches.push_back(extent.end);
  std::vector<Nanos> lengths;
  lengths.reserve(launches.size());
  std::vector<Interval> stretches;
  Nanos last = extent.start;
  for (const Nanos launch : launches) {
    lengths.push_back(launch - last);
    if (launch - last >= kShortestPause) {
      stretches.push_back({last, launch});
      lengths.back() -= waiting.clipped(stretches.back()).length();
    }
    last = launch;
  }
  const Nanos shortest =
      std::max(kShortestPause, launches.size() < kFewestToTell ? 0 : kTimesUsual * lower_median(std::move(lengths)));
  std::vector<Interval> pauses;
  for (const Interval stretch : stretches) {
    const IntervalSet own = IntervalSet({stretch}).without(waiting.clipped(stretch));
    std::ranges::copy_if(own.intervals(), std::back_inserter(pauses),
                         [&](Interval one) { return one.length() >= shortest; });
  }
  return IntervalSet(std::move(pauses));
}

// Lost work may have run until the next work that was launched after it, or until the host had waited for the device.
IntervalSet unknown_time(const Spans& spans, const std::vector<SpanId>& lost, const std::vector<SpanId>& work,
                         const std::vector<SpanId>& waits, const std::set<TrackId>& feeders) {
  if (lost.empty()) return {};
  std::vector<std::pair<Nanos, Nanos>> ends;  // When something was called, and by when earlier work had run.
  for (const SpanId id : work) {
    if (spans.cause[id] != kNoSpan) ends.emplace_back(spans.start[spans.cause[id]], spans.start[id]);
  }
  for (const SpanId id : waits) ends.emplace_back(spans.start[id], spans.end(id));
  adaptive_sort(ends.begin(), ends.end(), std::less<>());
  std::vector<Interval> unknown;
  for (const SpanId id : lost) {
    if (feeders.size() > 1 && !feeders.contains(spans.track[id])) continue;
    const auto next = std::ranges::upper_bound(ends, spans.start[id], {}, &std::pair<Nanos, Nanos>::first);
    unknown.push_back({spans.start[id], next == ends.end() ? kLatestTime : next->second});
  }
  return IntervalSet(std::move(unknown));
}

// The threads that launch kernels on a device; or copies, if it runs nothing else.
std::set<TrackId> feeders_of(const Spans& spans, const std::vector<SpanId>& work) {
  std::set<TrackId> of_kernels, of_copies;
  using Feeder = std::pair<bool, TrackId>;  // Whether of a copy.
  const auto add_new = [&](size_t place, std::vector<Feeder>& feeders) {
    const SpanId id = work[place];
    if (spans.cause[id] == kNoSpan) return;
    const Feeder feeder(spans.kind[id] == SpanKind::kMemory, spans.track[spans.cause[id]]);
    if (feeders.empty() || feeders.back() != feeder) feeders.push_back(feeder);
  };
  for (const Feeder& feeder : RowRanges(0, work.size()).collect<Feeder>(add_new))
    (feeder.first ? of_copies : of_kernels).insert(feeder.second);
  return of_kernels.empty() ? of_copies : of_kernels;
}

template <typename Cell>
std::vector<Cell> of_threads(const std::map<TrackId, std::vector<Cell>>& lists, const std::set<TrackId>& threads) {
  std::vector<Cell> all;
  for (const TrackId thread : threads) {
    if (const auto found = lists.find(thread); found != lists.end())
      all.insert(all.end(), found->second.begin(), found->second.end());
  }
  return all;
}

Nanos busy_time(const std::vector<LedgerEntry>& busy, Interval window) {
  Nanos time = 0;
  for (const LedgerEntry& entry : overlapping(busy, window)) time += overlap(entry.window, window).length();
  return time;
}

}  // namespace

HostEvidence::HostEvidence(const Profile& profile) {
  parallel_invoke({[&] { add_calls(profile); }, [&] { lost = lost_launches(profile); },
                   [&] { loading = marked_time(profile.timeline, Stage::kDataLoader); }});
}

void HostEvidence::add_calls(const Profile& profile) {
  const Timeline& timeline = profile.timeline;
  const Spans& spans = timeline.spans;
  const std::vector<bool> launching = launching_spans(timeline);
  struct Calls {
    std::vector<Interval> starting;
    std::vector<Nanos> launches;
    std::vector<SpanId> waits, slow;
  };
  const auto calls_in = [&](SpanId first, SpanId last) {
    Calls calls;
    for (const SpanId id : SpanRange{first, last}) {
      const HostWork work = profile.class_of(id).work;
      if (work == HostWork::kCompilation || work == HostWork::kFirstUse) calls.starting.push_back(spans.interval(id));
      if (launching[id]) calls.launches.push_back(spans.start[id]);
      if (spans.kind[id] != SpanKind::kRuntime) continue;
      const CallRole role = profile.class_of(id).role;
      // Only making a context, or loading a library, keeps such a call for so long.
      if (spans.duration[id] > kLongestSetUp && role != CallRole::kSynchronize && work != HostWork::kCopy)
        calls.starting.push_back(spans.interval(id));
      if (waits_for_device(role)) {
        calls.waits.push_back(id);
      } else if (role != CallRole::kGraphLaunch &&
                 spans.duration[id] >
                     (launching[id] || role == CallRole::kKernelLaunch ? kLongestLaunch : kLongestCall)) {
        calls.slow.push_back(id);
      }
    }
    return calls;
  };
  const auto append = [](auto& all, const auto& more) { all.insert(all.end(), more.begin(), more.end()); };
  std::vector<Interval> starting;
  for (TrackId track = 0; track < timeline.tracks.size(); ++track) {
    if (timeline.tracks[track].device || timeline.tracks[track].kind == TrackKind::kFrames) continue;
    for (const Calls& calls : timeline.tracks[track].spans.in_parallel().map(calls_in)) {
      append(starting, calls.starting);
      append(launches[track], calls.launches);
      append(waits[track], calls.waits);
      append(slow[track], calls.slow);
    }
  }
  start_up = IntervalSet(std::move(starting));
}

IdleClassifier::IdleClassifier(const Profile& profile, const HostEvidence& host, const std::vector<SpanId>& work,
                               const std::vector<LedgerEntry>& busy)
    : spans_(profile.timeline.spans) {
  const std::set<TrackId> feeders = feeders_of(spans_, work);
  has_launches_ = !feeders.empty();
  std::vector<SpanId> waits = of_threads(host.waits, feeders);
  add_reasons(unknown_time(spans_, host.lost, work, waits, feeders), IdleCause::kLostRecords);
  add_reasons(host.start_up, IdleCause::kStartUp);
  add_reasons(host.loading, IdleCause::kDataLoading);

  // An "asynchronous" copy of pageable memory blocks too: its call outlasts it, or nearly.
  for (const SpanId id : work) {
    const SpanId call = spans_.cause[id];
    if (spans_.kind[id] == SpanKind::kMemory && call != kNoSpan && spans_.kind[call] == SpanKind::kRuntime &&
        feeders.contains(spans_.track[call]) && spans_.end(id) <= spans_.end(call) &&
        !waits_for_device(profile.class_of(call).role))
      waits.push_back(call);
  }
  std::vector<Interval> waiting, blocked;
  for (const SpanId call : waits) {
    const Interval window = spans_.interval(call);
    if (profile.class_of(call).role == CallRole::kSynchronize ||
        busy_time(busy, {window.start, window.start + 1}) > 0) {
      waiting.push_back(window);
      if (busy_time(busy, window) > 0) waits_.push_back({window, window.length()});
    } else if (window.length() > kLongestCall) {
      blocked.push_back(window);
      waits_.push_back({window, busy_time(busy, window)});
    }
  }
  std::ranges::sort(waits_, {}, [](const Wait& wait) { return wait.window.start; });
  for (const SpanId call : of_threads(host.slow, feeders)) blocked.push_back(spans_.interval(call));
  add_reasons(IntervalSet(std::move(waiting)), IdleCause::kSync);
  add_reasons(IntervalSet(std::move(blocked)), IdleCause::kBlockingCall);
  add_reasons(pauses_between(of_threads(host.launches, feeders), explained_, profile.timeline.extent),
              IdleCause::kHostLate);
  std::ranges::sort(reasons_, {}, [](const Reason& reason) { return reason.window.start; });
}

// Reasons that were added before win.
void IdleClassifier::add_reasons(const IntervalSet& windows, IdleCause cause) {
  const IntervalSet own = windows.without(explained_);
  for (const Interval window : own.intervals()) reasons_.push_back({window, cause});
  explained_ = explained_.united(own);
}

void IdleClassifier::classify(Interval gap, SpanId next, std::vector<LedgerEntry>& entries) {
  const SpanId launch = next == kNoSpan ? kNoSpan : spans_.cause[next];
  if (launch == kNoSpan)
    return add_part(gap, next == kNoSpan && has_launches_ ? IdleCause::kHostLate : IdleCause::kNoLaunch, next, entries);
  if (spans_.end(launch) <= gap.start) {
    const bool is_handover = spans_.start[next] - gap.start < kLongestHandover;
    return add_part(gap, is_handover ? IdleCause::kBetweenKernels : IdleCause::kHeld, next, entries);
  }
  const Nanos launched = std::clamp(spans_.start[launch], gap.start, gap.end),
              due = std::min(spans_.end(launch) + kLongestLaunch, gap.end);
  add_part({gap.start, launched}, IdleCause::kHostLate, next, entries);
  add_part({launched, due}, IdleCause::kLaunchLatency, next, entries);
  add_part({due, gap.end}, IdleCause::kHeld, next, entries);
}

// `cause` holds where the host shows no better reason. Once work is launched, most of what the host does is no reason.
void IdleClassifier::add_part(Interval part, IdleCause cause, SpanId next, std::vector<LedgerEntry>& entries) {
  if (part.length() == 0) return;
  while (next_reason_ < reasons_.size() && reasons_[next_reason_].window.end <= part.start) ++next_reason_;
  for (size_t index = next_reason_; index < reasons_.size() && reasons_[index].window.start < part.end; ++index) {
    const IdleCause reason = reasons_[index].cause;
    const bool applies =
        cause == IdleCause::kHostLate || reason == IdleCause::kLostRecords ||
        (cause == IdleCause::kLaunchLatency && (reason == IdleCause::kStartUp || reason == IdleCause::kBlockingCall));
    if (!applies) continue;
    const Interval own = overlap(reasons_[index].window, part);
    add_entry({{part.start, own.start}, next, Use::kIdle, cause}, entries);
    add_entry({own, next, Use::kIdle, reason, reason == IdleCause::kHostLate}, entries);
    part.start = own.end;
  }
  add_entry({part, next, Use::kIdle, cause}, entries);
}

// A host that waited for the device is behind by the time that it waited. Without the wait it would have been that
// much further on, so as much of its later lateness is the wait's doing.
void IdleClassifier::add_entry(LedgerEntry entry, std::vector<LedgerEntry>& entries) {
  constexpr Nanos kLongestMemory =
      4;  // Times the wait. By then the host would have caught up, or fallen behind anyway.
  const Interval window = entry.window;
  if (window.length() == 0) return;
  if (window.start >= head_start_until_) head_start_ = 0;
  for (; next_wait_ < waits_.size() && waits_[next_wait_].window.start <= window.start; ++next_wait_) {
    const Wait& wait = waits_[next_wait_];
    const Nanos until = wait.window.end + kLongestMemory * wait.lost;
    if (until > window.start) head_start_ = std::max(head_start_, wait.lost);
    head_start_until_ = std::max(head_start_until_, until);
  }
  const bool is_hosts = entry.cause != IdleCause::kBetweenKernels && entry.cause != IdleCause::kHeld &&
                        entry.cause != IdleCause::kNoLaunch && entry.cause != IdleCause::kLostRecords;
  const Nanos lost = is_hosts ? std::min(head_start_, window.length()) : 0;
  head_start_ -= lost;
  if (lost > 0) {
    LedgerEntry& behind = entries.emplace_back(entry);
    behind.window.end = entry.window.start += lost;
    behind.is_after_wait = true;
    if (behind.cause == IdleCause::kHostLate && !behind.is_in_pause) behind.cause = IdleCause::kSync;
  }
  if (entry.window.length() > 0) entries.push_back(entry);
}

}  // namespace opscope
