#include "analysis/time/ledger.h"

#include <algorithm>
#include <map>
#include <numeric>

#include <utility>
#include "analysis/time/idle_classifier.h"
#include "analysis/time/stages.h"
#include "base/adaptive_sort.h"

namespace opscope {
namespace {

using Entries = std::vector<LedgerEntry>;

// Gives `lower` the time that `upper` leaves. Neither overlaps itself.
Entries laid_under(Entries upper, const Entries& lower) {
  if (lower.empty()) return upper;
  Entries both;
  both.reserve(upper.size() + lower.size());
  auto next = upper.begin();
  Nanos covered = kUnknown;
  for (LedgerEntry rest : lower) {
    for (; next != upper.end() && next->window.start < rest.window.end; ++next) {
      rest.window.start = std::max(rest.window.start, covered);
      if (rest.window.start < next->window.start) both.emplace_back(rest).window.end = next->window.start;
      both.push_back(*next);
      covered = next->window.end;
    }
    rest.window.start = std::max(rest.window.start, covered);
    if (rest.window.length() > 0) both.push_back(rest);
  }
  both.insert(both.end(), next, upper.end());
  return both;
}

Entries entries_of(const IntervalSet& set, Use use, IdleCause cause = IdleCause::kHostLate) {
  Entries entries;
  entries.reserve(set.intervals().size());
  for (const Interval window : set.intervals()) entries.push_back({window, kNoSpan, use, cause});
  return entries;
}

// `work` is by start.
Entries busy_entries(const Spans& spans, const std::vector<SpanId>& work, const IntervalSet& host_communication) {
  Entries compute, communication, copies;
  compute.reserve(work.size());
  for (const SpanId id : work) {
    const Use use = spans.kind[id] == SpanKind::kCompute  ? Use::kCompute
                    : spans.kind[id] == SpanKind::kMemory ? Use::kCopy
                                                          : Use::kCommunication;
    Entries& own = use == Use::kCompute ? compute : use == Use::kCopy ? copies : communication;
    const Interval window{std::max(spans.start[id], own.empty() ? kUnknown : own.back().window.end), spans.end(id)};
    if (window.length() > 0) own.push_back({window, id, use});
  }
  communication = laid_under(std::move(communication), entries_of(host_communication, Use::kCommunication));
  return laid_under(std::move(compute), laid_under(std::move(communication), copies));
}

// The work of each device that runs in the window, and each stream's next after it. A device without any is listed too.
std::map<int64_t, std::vector<SpanId>> work_by_device(const Timeline& timeline, Interval window) {
  const Spans& spans = timeline.spans;
  std::map<int64_t, std::vector<SpanId>> devices;
  for (const Track& track : timeline.tracks) {
    if (track.kind != TrackKind::kStream) continue;
    std::vector<SpanId>* work = nullptr;
    for (const SpanId id : track.spans) {
      if (!is_device_work(spans.kind[id])) continue;
      if (work == nullptr) work = &devices[track.device.value_or(0)];
      if (spans.end(id) >= window.start) work->push_back(id);
      if (spans.start[id] > window.end) break;
    }
  }
  return devices;
}

// Of work that starts together, what was launched first comes first, and what has no launch before that.
void sort_by_start(const Spans& spans, std::vector<SpanId>& work) {
  const auto launched = [&](SpanId id) { return spans.cause[id] == kNoSpan ? kUnknown : spans.start[spans.cause[id]]; };
  adaptive_sort(work.begin(), work.end(), [&](SpanId a, SpanId b) {
    return spans.start[a] != spans.start[b] ? spans.start[a] < spans.start[b] : launched(a) < launched(b);
  });
}

struct HostActivity {
  IntervalSet compute;
  IntervalSet communication;
};

// An operator does not compute while its own thread communicates.
HostActivity host_activity(const Timeline& timeline, bool with_operators) {
  const Spans& spans = timeline.spans;
  std::vector<Interval> compute, communication;
  for (const SpanRange thread : timeline.spans_on(TrackKind::kThread)) {
    std::vector<Interval> operators, transfers;
    for (const SpanId id : thread) {
      if (spans.role[id] == SpanRole::kCommunication) transfers.push_back(spans.interval(id));
      if (with_operators && spans.kind[id] == SpanKind::kOperator &&
          (operators.empty() || spans.end(id) > operators.back().end))
        operators.push_back(spans.interval(id));
    }
    communication.insert(communication.end(), transfers.begin(), transfers.end());
    const IntervalSet own = IntervalSet(std::move(operators)).without(IntervalSet(std::move(transfers)));
    compute.insert(compute.end(), own.intervals().begin(), own.intervals().end());
  }
  return {IntervalSet(std::move(compute)), IntervalSet(std::move(communication))};
}

DeviceLedger host_ledger(const Timeline& timeline, Interval window) {
  HostActivity host = host_activity(timeline, true);
  const IntervalSet loading = marked_time(timeline, Stage::kDataLoader);
  Entries entries = entries_of(host.compute.without(loading), Use::kCompute);
  entries = laid_under(std::move(entries), entries_of(host.communication, Use::kCommunication));
  entries = laid_under(std::move(entries), entries_of(loading, Use::kIdle, IdleCause::kDataLoading));
  entries = laid_under(std::move(entries), entries_of(IntervalSet({window}), Use::kIdle));
  return {std::nullopt, std::move(entries), std::move(host.communication)};
}

Ledger reported_ledger(const Profile& profile, const std::vector<TimedStep>& steps) {
  std::map<int64_t, std::map<std::optional<int64_t>, ReportedStep>> devices;
  for (const ReportedStep& row : profile.reported_steps) {
    ReportedStep& sum = devices[row.device.value_or(0)][steps.front().number ? row.step : std::nullopt];
    sum = {.compute = sum.compute + row.compute,
           .comm = sum.comm + row.comm,
           .exposed_comm = sum.exposed_comm + row.exposed_comm};
  }
  Ledger ledger;
  for (const auto& [device, rows] : devices) {
    Entries entries;
    std::vector<Interval> communication;
    for (const TimedStep& step : steps) {
      const ReportedStep row = rows.contains(step.number) ? rows.at(step.number) : ReportedStep();
      const Interval period = step.period;
      const Nanos computed = std::clamp(period.start + row.compute, period.start, period.end),
                  exchanged = std::clamp(computed + row.exposed_comm, computed, period.end);
      entries.push_back({{period.start, computed}, kNoSpan, Use::kCompute});
      entries.push_back({{computed, exchanged}, kNoSpan, Use::kCommunication});
      entries.push_back({{exchanged, period.end}, kNoSpan, Use::kIdle, IdleCause::kNoLaunch});
      communication.push_back({std::clamp(exchanged - row.comm, period.start, computed), exchanged});
    }
    std::erase_if(entries, [](const LedgerEntry& entry) { return entry.window.length() == 0; });
    ledger.devices.push_back({device, std::move(entries), IntervalSet(std::move(communication))});
  }
  return ledger;
}

// So that each piece can be freed once it is used, while the ledger grows.
std::vector<Entries> in_pieces(std::span<const LedgerEntry> entries) {
  constexpr size_t kEntriesOfAPiece = 256 << 10;
  std::vector<Entries> pieces;
  for (size_t first = 0; first < entries.size(); first += kEntriesOfAPiece)
    pieces.emplace_back(entries.begin() + first, entries.begin() + std::min(first + kEntriesOfAPiece, entries.size()));
  return pieces;
}

DeviceLedger device_ledger(const Profile& profile, const HostEvidence& host, const IntervalSet& host_communication,
                           const std::vector<SpanId>& work, Entries busy, Interval window) {
  const Spans& spans = profile.timeline.spans;
  IdleClassifier classifier(profile, host, work, busy);
  DeviceLedger ledger;
  // A gap may have two causes. Room that stays unused costs nothing, but growing would hold two copies.
  ledger.entries.reserve(3 * busy.size() + 2);
  Nanos now = window.start;
  auto next = work.begin();
  // Work without length ends a gap too.
  const auto idle_until = [&](Nanos until) {
    while (now < until) {
      while (next != work.end() && spans.start[*next] <= now) ++next;
      const Nanos end = next == work.end() ? until : std::min(until, spans.start[*next]);
      classifier.classify({now, end}, next == work.end() ? kNoSpan : *next, ledger.entries);
      now = end;
    }
  };
  std::vector<Entries> pieces = in_pieces(overlapping(busy, window));
  busy = Entries();
  for (Entries& piece : pieces) {
    for (const LedgerEntry& entry : std::exchange(piece, Entries())) {
      idle_until(entry.window.start);
      ledger.entries.push_back(entry);
      now = entry.window.end;
    }
  }
  idle_until(window.end);
  std::vector<Interval> communication = host_communication.intervals();
  for (const SpanId id : work) {
    if (spans.kind[id] == SpanKind::kCommunication) communication.push_back(spans.interval(id));
  }
  ledger.communication = IntervalSet(std::move(communication));
  return ledger;
}

}  // namespace

IdleTime& IdleTime::operator+=(const IdleTime& other) {
  for (size_t cause = 0; cause < kIdleCauseCount; ++cause) by_cause[cause] += other.by_cause[cause];
  return *this;
}

Nanos IdleTime::total() const { return std::accumulate(by_cause.begin(), by_cause.end(), Nanos{0}); }

IdleCause IdleTime::main_cause() const {
  return static_cast<IdleCause>(std::ranges::max_element(by_cause) - by_cause.begin());
}

LedgerTimes& LedgerTimes::operator+=(const LedgerTimes& other) {
  compute += other.compute;
  exposed_comm += other.exposed_comm;
  exposed_memory += other.exposed_memory;
  idle += other.idle;
  comm += other.comm;
  return *this;
}

LedgerTimes DeviceLedger::times(Interval window) const {
  LedgerTimes times{.comm = communication.clipped(window).length()};
  for (const LedgerEntry& entry : overlapping(entries, window)) {
    (entry.use == Use::kCompute         ? times.compute
     : entry.use == Use::kCommunication ? times.exposed_comm
     : entry.use == Use::kCopy          ? times.exposed_memory
                                        : times.idle[entry.cause]) += overlap(entry.window, window).length();
  }
  return times;
}

LedgerTimes DeviceLedger::times(const IntervalSet& windows) const {
  LedgerTimes sum;
  for (const Interval window : windows.intervals()) sum += times(window);
  return sum;
}

Ledger make_ledger(const Profile& profile, const std::vector<TimedStep>& steps) {
  if (steps.empty()) return {};
  if (profile.lacks_kernels) return reported_ledger(profile, steps);
  const Timeline& timeline = profile.timeline;
  if (timeline.spans.size() == 0) return {};
  // From the host's start, so that the first step's gaps are judged as in a ledger of all the steps.
  const Interval window{steps.front().host.start, steps.back().period.end};
  std::map<int64_t, std::vector<SpanId>> devices = work_by_device(timeline, window);
  if (devices.empty()) return {{host_ledger(timeline, window)}};
  Ledger ledger;
  std::vector<std::vector<SpanId>> work;
  for (auto& [device, own] : devices) {
    ledger.devices.push_back({device});
    work.push_back(std::move(own));
  }
  std::optional<HostEvidence> host;
  IntervalSet host_communication;
  std::vector<Entries> busy(work.size());
  const auto find_busy_time = [&] {
    host_communication = host_activity(timeline, false).communication;
    parallel_for(work.size(), [&](size_t device) {
      sort_by_start(timeline.spans, work[device]);
      busy[device] = busy_entries(timeline.spans, work[device], host_communication);
    });
  };
  parallel_invoke({find_busy_time, [&] { host.emplace(profile); }});
  parallel_for(work.size(), [&](size_t index) {
    const std::optional<int64_t> device = ledger.devices[index].device;
    ledger.devices[index] =
        device_ledger(profile, *host, host_communication, work[index], std::move(busy[index]), window);
    ledger.devices[index].device = device;
  });
  return ledger;
}

std::vector<LedgerEntry> running_work(const Timeline& timeline, Interval window) {
  std::vector<SpanId> all;
  for (const auto& device : work_by_device(timeline, window))
    all.insert(all.end(), device.second.begin(), device.second.end());
  sort_by_start(timeline.spans, all);
  return busy_entries(timeline.spans, all, {});
}

}  // namespace opscope
