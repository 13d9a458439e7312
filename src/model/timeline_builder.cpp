#include "model/timeline_builder.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/adaptive_sort.h"
#include "base/counting_sort.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "model/classify.h"
#include "model/nesting.h"

namespace opscope {
namespace {

constexpr double kLongestTotal = 0x1p61;  // So that no sum of durations can overflow.
constexpr TrackId kLeftOut = UINT32_MAX;

constexpr Problem kStrayTime{
    "trace.stray_time", "Events over 30 days from the rest are on another clock, and were left out of all figures."};

template <typename Column, typename Order>
void gather(Column& column, const Order& order) {
  Column ordered(order.size());
  RowRanges(0, order.size()).for_each([&](size_t first, size_t last) {
    for (size_t row = first; row < last; ++row) ordered[row] = column[order[row]];
  });
  column = std::move(ordered);
}

// What `order` lacks of the `count` indices gets the largest value.
UnfilledVector<uint32_t> inverse(const UnfilledVector<uint32_t>& order, size_t count) {
  UnfilledVector<uint32_t> positions(count);
  if (order.size() < count) std::ranges::fill(positions, UINT32_MAX);
  RowRanges(0, order.size()).for_each([&](size_t first, size_t last) {
    for (size_t position = first; position < last; ++position) positions[order[position]] = position;
  });
  return positions;
}

int section_of(const Track& track) { return track.kind == TrackKind::kProfiler ? 2 : track.device ? 1 : 0; }

}  // namespace

TrackId TimelineBuilder::track(TrackKind kind, StringId process, StringId thread, std::optional<int64_t> device) {
  const auto found = track_ids_.try_emplace({kind, process, thread}, timeline_.tracks.size());
  if (found.second) timeline_.tracks.push_back({.kind = kind, .process = process, .thread = thread, .device = device});
  return found.first->second;
}

StringId TimelineBuilder::process_name(StringId process) const {
  const auto found = process_names_.find(process);
  return found == process_names_.end() ? StringId::kEmpty : found->second;
}

StringId TimelineBuilder::thread_name(StringId process, StringId thread) const {
  const auto found = thread_names_.find({process, thread});
  return found == thread_names_.end() ? StringId::kEmpty : found->second;
}

DetailsId TimelineBuilder::add_details(const Details& details) {
  // Room that is not yet used takes no memory, and each growth copies everything.
  if (timeline_.details.size() == timeline_.details.capacity()) timeline_.details.reserve(4 * timeline_.details.size());
  timeline_.details.push_back(details);
  return timeline_.details.size() - 1;
}

void TimelineBuilder::expect_spans(size_t count) {
  constexpr size_t kWorthIt = 1 << 18, kMost = 1 << 26;
  if (count < kWorthIt) return;
  const auto reserve = [room = std::min(count, kMost)](auto&... columns) { (columns.reserve(room), ...); };
  Spans& spans = timeline_.spans;
  reserve(spans.start, spans.duration, spans.name, spans.kind, spans.track, spans.details, spans.role);
  ties_.expect(spans.start.capacity() / 4);
}

SpanId TimelineBuilder::reserve_spans(size_t count) {
  Spans& spans = timeline_.spans;
  if (spans.size() + count > kNoSpan) throw FileError(profile_.file, "it has over four billion spans");
  return append_unfilled(filling_, count, spans.start, spans.duration, spans.name, spans.kind, spans.track,
                         spans.details, spans.role);
}

SpanId TimelineBuilder::add_span(const NewSpan& span) {
  const SpanId id = reserve_spans(1);
  set_span(id, span);
  count_spans(span.track, 1);
  return id;
}

void TimelineBuilder::add_step(int64_t number, Interval window) { step_windows_.push_back({number, window}); }

void TimelineBuilder::add_counter_sample(StringId process, StringId name, Nanos time, double value) {
  const auto found = counter_ids_.try_emplace({process, name}, timeline_.counters.size());
  if (found.second) timeline_.counters.push_back({.process = process, .name = name});
  Counter& counter = timeline_.counters[found.first->second];
  counter.time.push_back(time);
  counter.value.push_back(value);
}

void TimelineBuilder::finish(const std::function<void(Timeline&)>& repair, const std::function<void()>& refine) {
  check_times();
  order_tracks();
  order_spans();
  if (repair) repair(timeline_);
  nest_spans(timeline_);
  parallel_invoke({[&] { std::move(ties_).resolve(final_spans_, final_tracks_, timeline_); },
                   [&] { classify_host_spans(profile_); },
                   [&] {
                     finish_steps();
                     finish_counters();
                     find_extent();
                   }});
  if (refine) refine();
  read_operands(profile_);
  classify_device_work(profile_);
}

void TimelineBuilder::check_times() {
  struct Times {
    double total = 0;
    Interval starts{kLatestTime, -kLatestTime};
  };
  const Spans& spans = timeline_.spans;
  const auto times_of = [&](SpanId first, SpanId last) {
    Times times;
    for (const SpanId id : SpanRange{first, last})
      times = {times.total + static_cast<double>(spans.duration[id]),
               hull(times.starts, {spans.start[id], spans.start[id]})};
    return times;
  };
  Times all;
  for (const Times& part : spans.all().in_parallel().map(times_of))
    all = {all.total + part.total, hull(all.starts, part.starts)};
  if (all.total > kLongestTotal) throw FileError(profile_.file, "its durations add up to over 70 years");
  if (spans.size() > 0 && all.starts.length() > kLongestDuration) leave_out_strays();
}

// One event at time 0 among Unix times would make the profile last for decades, and sums of that overflow.
void TimelineBuilder::leave_out_strays() {
  Spans& spans = timeline_.spans;
  UnfilledVector<Nanos> starts = spans.start;
  const auto middle = starts.begin() + std::ssize(starts) / 2;
  std::ranges::nth_element(starts, middle);
  const Interval reach{*middle - kLongestDuration, *middle + kLongestDuration + 1};
  for (const SpanId id : spans.all()) {
    if (reach.contains(spans.start[id])) continue;
    --timeline_.tracks[std::exchange(spans.track[id], kLeftOut)].spans.last;
    profile_.warnings.report(kStrayTime);
  }
  std::erase_if(step_windows_, [&](const Step& step) {
    return !reach.contains(step.window.start) || step.window.end > reach.end + kLongestDuration;
  });
}

// Host tracks, then devices, then the profiler's own; within each by process and thread.
void TimelineBuilder::order_tracks() {
  std::vector<Track>& tracks = timeline_.tracks;
  const StringPool& strings = profile_.strings;
  UnfilledVector<TrackId> order(tracks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](TrackId left, TrackId right) {
    const Track &a = tracks[left], &b = tracks[right];
    if (section_of(a) != section_of(b)) return section_of(a) < section_of(b);
    if (a.process != b.process) return natural_less(strings[a.process], strings[b.process]);
    if (a.thread != b.thread) return natural_less(strings[a.thread], strings[b.thread]);
    return a.kind < b.kind;
  });
  gather(tracks, order);
  final_tracks_ = inverse(order, order.size());
  SpanId next = 0;
  for (Track& track : tracks) {
    track.spans = {next, static_cast<SpanId>(next + track.spans.size())};
    next = track.spans.last;
    if (process_names_.contains(track.process)) track.process_name = process_names_[track.process];
    if (thread_names_.contains({track.process, track.thread}))
      track.name = thread_names_[{track.process, track.thread}];
  }
}

UnfilledVector<SpanId> TimelineBuilder::spans_by_track() const {
  const UnfilledVector<TrackId>& track_of = timeline_.spans.track;
  const std::vector<Track>& tracks = timeline_.tracks;
  UnfilledVector<SpanId> order(track_of.size());
  counting_sort(
      order.size(), tracks.size() + 1,
      [&](SpanId id) { return track_of[id] == kLeftOut ? tracks.size() : final_tracks_[track_of[id]]; },
      [&](SpanId id, size_t place) { order[place] = id; });
  order.resize(tracks.empty() ? 0 : tracks.back().spans.last);
  return order;
}

void TimelineBuilder::order_spans() {
  Spans& spans = timeline_.spans;
  const size_t added = spans.size();
  UnfilledVector<SpanId> order = spans_by_track();
  spans.track.resize(order.size());

  parallel_for(timeline_.tracks.size(), [&](size_t track) {
    const SpanRange range = timeline_.tracks[track].spans;
    std::fill(spans.track.begin() + range.first, spans.track.begin() + range.last, track);
    adaptive_sort(order.begin() + range.first, order.begin() + range.last, [&](SpanId a, SpanId b) {
      if (spans.start[a] != spans.start[b]) return spans.start[a] < spans.start[b];
      if (spans.duration[a] != spans.duration[b]) return spans.duration[a] > spans.duration[b];
      return nesting_level(spans.kind[a]) < nesting_level(spans.kind[b]);
    });
  });

  // One column at a time: more copies at once would raise the peak of memory.
  const auto gather_all = [&](auto&... columns) { (gather(columns, order), ...); };
  gather_all(spans.start, spans.duration, spans.name, spans.kind, spans.details, spans.role);
  final_spans_ = inverse(order, added);
}

void TimelineBuilder::finish_steps() {
  std::map<std::optional<int64_t>, Interval> windows;
  for (const Step& step : step_windows_) {
    Interval& known = windows.try_emplace(step.number, step.window).first->second;
    known = hull(known, step.window);
  }
  for (const auto& step : windows) timeline_.steps.push_back({step.first, step.second});
  std::ranges::stable_sort(timeline_.steps, {}, [](const Step& step) { return step.window.start; });
}

void TimelineBuilder::finish_counters() {
  for (Counter& counter : timeline_.counters) {
    std::vector<size_t> order(counter.time.size());
    std::iota(order.begin(), order.end(), 0);
    adaptive_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return counter.time[a] < counter.time[b]; });
    gather(counter.time, order);
    gather(counter.value, order);
  }
}

void TimelineBuilder::find_extent() {
  const Spans& spans = timeline_.spans;
  std::optional<Interval> extent;
  const auto cover = [&](Interval interval) { extent = hull(extent.value_or(interval), interval); };
  for (const Track& track : timeline_.tracks) {
    if (track.kind == TrackKind::kProfiler) continue;
    for (const SpanId id : track.spans) {
      if (spans.kind[id] != SpanKind::kInstant) cover(spans.interval(id));
    }
  }
  if (!extent) {
    for (const SpanId id : spans.all()) cover(spans.interval(id));
    for (const Counter& counter : timeline_.counters) cover({counter.time.front(), counter.time.back()});
  }
  timeline_.extent = extent.value_or(Interval());
}

void cover_steps(Timeline& timeline) {
  if (timeline.steps.empty()) return;
  if (timeline.spans.size() == 0) timeline.extent = timeline.steps.front().window;
  for (const Step& step : timeline.steps) timeline.extent = hull(timeline.extent, step.window);
}

}  // namespace opscope
