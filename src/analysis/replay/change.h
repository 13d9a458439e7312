#pragma once

#include <vector>

#include <algorithm>
#include "model/timeline.h"

namespace opscope {

// A span, and the fraction of its time that it would take: 0.5 is twice as fast, and 0 removes it.
struct Scaled {
  SpanId span = kNoSpan;
  double fraction = 1;
};

// What would be different about one profile. Spans may come in any order, and those outside the replayed steps are
// ignored. Fractions do not compound: where changed spans nest or repeat, the smallest counts.
struct Change {
  // Device work, or host time with all that is nested in it. A wait inside a host span stays a wait unless the span is
  // removed, and the device work that it launches stays as it is.
  std::vector<Scaled> spans;
  // The same for host spans, but together with the device work that they launch.
  std::vector<Scaled> operators;
  // Device work as another device would run it. These fractions compound with the others.
  std::vector<Scaled> on_other_device;
  // Host spans in which nothing waits for the device any more. Their own time stays.
  std::vector<SpanId> unblocked;
  // Time that is taken out of whatever the host did then.
  IntervalSet host_time;
  double data_loading = 1;
  double launch_overhead = 1;  // Launch calls, and the delay before each piece of device work.

  // Makes the other change too.
  void add(const Change& other) {
    spans.insert(spans.end(), other.spans.begin(), other.spans.end());
    operators.insert(operators.end(), other.operators.begin(), other.operators.end());
    on_other_device.insert(on_other_device.end(), other.on_other_device.begin(), other.on_other_device.end());
    unblocked.insert(unblocked.end(), other.unblocked.begin(), other.unblocked.end());
    host_time = host_time.united(other.host_time);
    data_loading = std::min(data_loading, other.data_loading);
    launch_overhead = std::min(launch_overhead, other.launch_overhead);
  }

  static Change of(const std::vector<SpanId>& ids, double fraction) {
    Change change;
    change.spans.reserve(ids.size());
    for (const SpanId id : ids) change.spans.push_back({id, fraction});
    return change;
  }
};

}  // namespace opscope
