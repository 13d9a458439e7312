#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/nanos.h"

namespace opscope {

// The half-open range [start, end).
struct Interval {
  Nanos start = 0;
  Nanos end = 0;

  Nanos length() const { return end - start; }
  bool contains(Nanos time) const { return start <= time && time < end; }
  bool operator==(const Interval&) const = default;
};

// The smallest interval that covers both.
inline Interval hull(Interval a, Interval b) { return {std::min(a.start, b.start), std::max(a.end, b.end)}; }

// What both cover. It has no length where they do not meet.
inline Interval overlap(Interval a, Interval b) {
  const Nanos start = std::max(a.start, b.start);
  return {start, std::max(start, std::min(a.end, b.end))};
}

// Those of `sorted` whose member `window` meets `window`. They must be in order, and must not overlap each other.
template <typename Item>
std::span<const Item> overlapping(const std::vector<Item>& sorted, Interval window) {
  if (window.length() <= 0) return {};
  const auto first =
      std::ranges::partition_point(sorted, [&](const Item& one) { return one.window.end <= window.start; });
  auto last = first;
  while (last != sorted.end() && last->window.start < window.end) ++last;
  return {first, last};
}

// A set of instants, kept as sorted intervals that neither touch nor are empty.
class IntervalSet {
 public:
  IntervalSet() = default;
  // The union of `intervals`, which may come in any order.
  explicit IntervalSet(std::vector<Interval> intervals);

  const std::vector<Interval>& intervals() const { return intervals_; }
  bool empty() const { return intervals_.empty(); }
  Nanos length() const;
  bool contains(Nanos time) const;

  IntervalSet clipped(Interval window) const;
  IntervalSet united(const IntervalSet& other) const;
  IntervalSet intersected(const IntervalSet& other) const;
  IntervalSet without(const IntervalSet& other) const;

 private:
  std::vector<Interval> intervals_;
};

}  // namespace opscope
