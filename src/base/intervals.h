#pragma once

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
Interval hull(Interval a, Interval b);

// A set of instants, kept as sorted intervals that neither touch nor are empty.
class IntervalSet {
 public:
  IntervalSet() = default;
  // The union of `intervals`, which may come in any order.
  explicit IntervalSet(std::vector<Interval> intervals);

  const std::vector<Interval>& intervals() const { return intervals_; }
  bool empty() const { return intervals_.empty(); }
  Nanos length() const;

  IntervalSet clipped(Interval window) const;
  IntervalSet united(const IntervalSet& other) const;
  IntervalSet intersected(const IntervalSet& other) const;
  IntervalSet without(const IntervalSet& other) const;

 private:
  std::vector<Interval> intervals_;
};

}  // namespace opscope
