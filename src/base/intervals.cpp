#include "base/intervals.h"

#include <algorithm>

#include "base/adaptive_sort.h"

namespace opscope {

IntervalSet::IntervalSet(std::vector<Interval> intervals) : intervals_(std::move(intervals)) {
  adaptive_sort(intervals_.begin(), intervals_.end(), [](Interval a, Interval b) { return a.start < b.start; });
  size_t kept = 0;
  for (const Interval next : intervals_) {
    if (next.end <= next.start) continue;
    if (kept > 0 && next.start <= intervals_[kept - 1].end) {
      intervals_[kept - 1].end = std::max(intervals_[kept - 1].end, next.end);
    } else {
      intervals_[kept++] = next;
    }
  }
  intervals_.resize(kept);
}

Nanos IntervalSet::length() const {
  Nanos total = 0;
  for (const Interval interval : intervals_) total += interval.length();
  return total;
}

bool IntervalSet::contains(Nanos time) const {
  if (empty() || time < intervals_.front().start || time >= intervals_.back().end) return false;
  return std::ranges::upper_bound(intervals_, time, {}, &Interval::end)->contains(time);
}

IntervalSet IntervalSet::clipped(Interval window) const {
  IntervalSet result;
  if (window.end <= window.start) return result;
  auto next = std::partition_point(intervals_.begin(), intervals_.end(),
                                   [&](Interval interval) { return interval.end <= window.start; });
  for (; next != intervals_.end() && next->start < window.end; ++next) {
    result.intervals_.push_back({std::max(next->start, window.start), std::min(next->end, window.end)});
  }
  return result;
}

IntervalSet IntervalSet::united(const IntervalSet& other) const {
  std::vector<Interval> both = intervals_;
  both.insert(both.end(), other.intervals_.begin(), other.intervals_.end());
  return IntervalSet(std::move(both));
}

IntervalSet IntervalSet::intersected(const IntervalSet& other) const {
  IntervalSet result;
  for (auto a = intervals_.begin(), b = other.intervals_.begin();
       a != intervals_.end() && b != other.intervals_.end();) {
    if (const Interval both = overlap(*a, *b); both.length() > 0) result.intervals_.push_back(both);
    ++(a->end < b->end ? a : b);
  }
  return result;
}

IntervalSet IntervalSet::without(const IntervalSet& other) const {
  IntervalSet result;
  auto hole = other.intervals_.begin();
  for (Interval rest : intervals_) {
    while (hole != other.intervals_.end() && hole->end <= rest.start) ++hole;
    for (auto next = hole; next != other.intervals_.end() && next->start < rest.end; ++next) {
      if (next->start > rest.start) result.intervals_.push_back({rest.start, next->start});
      rest.start = next->end;
    }
    if (rest.start < rest.end) result.intervals_.push_back(rest);
  }
  return result;
}

}  // namespace opscope
