#include "readers/paddle/json_times.h"

#include <algorithm>
#include <numeric>

#include "base/adaptive_sort.h"

namespace opscope::paddle {
namespace {

constexpr Nanos kLastOfMicrosecond = 999;

// The writer rounds twice to 24 bits, then to nanoseconds. Below 16.384 ms the last undoes the others.
constexpr Nanos float_error(Nanos value) { return value < 16'384'000 ? 0 : (value >> 23) + 1; }

Nanos end_of(const RoughSpan& span) { return span.start + span.duration; }
Nanos latest_end(const RoughSpan& span) { return end_of(span) + span.leeway + float_error(span.duration); }
Nanos earliest_end(const RoughSpan& span) { return end_of(span) - float_error(span.duration); }

void narrow(RoughSpan& span, Nanos origin) {
  Nanos earliest = span.start, latest = span.start + kLastOfMicrosecond;
  if (span.since_origin != kUnknown) {
    const Nanos error = float_error(span.since_origin);
    earliest = std::clamp(origin + span.since_origin - error, earliest, latest);
    latest = std::min(latest, earliest + 2 * error);
  }
  span.start = earliest;
  span.leeway = static_cast<uint16_t>(latest - earliest);
}

// Moves the span towards `start`, but never back, and never out of its window.
void delay_to(RoughSpan& span, Nanos start) {
  const Nanos shift = std::clamp<Nanos>(start - span.start, 0, span.leeway);
  span.start += shift;
  span.leeway -= shift;
}

void put_after(RoughSpan& span, RoughSpan& previous) {
  if (earliest_end(previous) > span.start + span.leeway) return;  // They really overlap.
  delay_to(span, earliest_end(previous));
  previous.duration = std::min(previous.duration, span.start - previous.start);
}

bool may_hold(const RoughSpan& parent, const RoughSpan& child) {
  return child.start + child.leeway >= parent.start && earliest_end(child) <= latest_end(parent) &&
         child.duration <= parent.duration;
}

bool may_follow(const RoughSpan& span, const RoughSpan& previous) {
  return span.start + span.leeway >= earliest_end(previous) && span.start >= previous.start;
}

// Host events come breadth first, so their parents are in file order too. Returns false if the file is not so.
bool find_parents(std::vector<RoughSpan>& spans) {
  std::vector<uint32_t> events;
  for (uint32_t index = 0; index < spans.size(); ++index) {
    if (!spans[index].is_runtime_call) events.push_back(index);
  }
  size_t next_parent = 0;  // In `events`; the current parent is the one before it, or the root.
  for (size_t at = 1; at < events.size(); ++at) {
    RoughSpan& span = spans[events[at]];
    const auto fits = [&] {
      if (next_parent == 0) return true;
      const RoughSpan &parent = spans[events[next_parent - 1]], &next = spans[events[next_parent]];
      // Near the boundary of two neighbours either may fit, and then the start decides.
      const bool next_is_better = next_parent < at && span.start >= next.start && may_follow(next, parent) &&
                                  may_hold(next, span) && end_of(span) > end_of(parent);
      return may_hold(parent, span) && !next_is_better;
    };
    if (!may_follow(span, spans[events[at - 1]]) || !fits()) {
      do {
        if (next_parent++ == at) return false;
      } while (!fits());
    }
    span.parent = next_parent == 0 ? kNoParent : events[next_parent - 1];
  }
  return true;
}

// Indices by parent, the root's children first, and then by start.
std::vector<uint32_t> by_family(const std::vector<RoughSpan>& spans) {
  std::vector<uint32_t> order(spans.size());
  std::iota(order.begin(), order.end(), 0);
  adaptive_sort(order.begin(), order.end(), [&](uint32_t left, uint32_t right) {
    const RoughSpan &a = spans[left], &b = spans[right];
    if (a.parent != b.parent) return a.parent + 1 < b.parent + 1;
    if (a.start != b.start) return a.start < b.start;
    // A call and a host event are not in order in the file. The shorter is first, or they could not share a start.
    return a.is_runtime_call != b.is_runtime_call && a.duration < b.duration;
  });
  return order;
}

// From the leaves up: each parent moves late enough to cover its children laid end to end.
void cover_children(std::vector<RoughSpan>& spans, const std::vector<uint32_t>& order) {
  for (size_t last = order.size(); last > 0 && spans[order[last - 1]].parent != kNoParent;) {
    const uint32_t parent_index = spans[order[last - 1]].parent;
    size_t first = last - 1;
    while (first > 0 && spans[order[first - 1]].parent == parent_index) --first;
    for (size_t at = first + 1; at < last; ++at) put_after(spans[order[at]], spans[order[at - 1]]);
    RoughSpan& parent = spans[parent_index];
    const Nanos end = end_of(spans[order[last - 1]]), error = float_error(parent.duration);
    delay_to(parent, end - parent.duration - error);
    parent.duration += std::clamp<Nanos>(end - end_of(parent), 0, error);
    last = first;
  }
}

}  // namespace

Nanos refine_origin(Nanos origin, const RoughSpan& span) {
  if (span.since_origin == kUnknown) return origin;
  return std::max(origin, span.start - span.since_origin - float_error(span.since_origin));
}

void settle_thread(std::vector<RoughSpan>& spans, Nanos origin) {
  for (RoughSpan& span : spans) narrow(span, origin);
  if (std::ranges::all_of(spans, [](const RoughSpan& span) { return span.leeway == 0; })) return;
  if (!find_parents(spans)) return;
  for (RoughSpan& span : spans) {
    if (span.is_runtime_call && span.parent != kNoParent && !may_hold(spans[span.parent], span))
      span.parent = kNoParent;
  }
  const std::vector<uint32_t> order = by_family(spans);
  cover_children(spans, order);
  for (size_t at = 0; at < order.size(); ++at) {
    RoughSpan& span = spans[order[at]];
    if (span.parent != kNoParent) delay_to(span, spans[span.parent].start);
    if (at > 0 && spans[order[at - 1]].parent == span.parent) put_after(span, spans[order[at - 1]]);
  }
}

void settle_stream(std::vector<RoughSpan>& spans, Nanos origin) {
  for (RoughSpan& span : spans) narrow(span, origin);
  const std::vector<uint32_t> order = by_family(spans);
  for (size_t at = 1; at < order.size(); ++at) put_after(spans[order[at]], spans[order[at - 1]]);
}

}  // namespace opscope::paddle
