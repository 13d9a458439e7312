#pragma once

#include <optional>
#include <vector>

#include "model/timeline.h"

namespace opscope {

// One of a vendor's own figures, such as how busy a pipe was. The name ends in its unit: "aic_mac_time_ns".
struct MetricColumn {
  StringId name{};
  std::vector<double> value;  // NaN where a call has none.
};

// The figures of the calls that have any, a row for each.
struct Metrics {
  std::vector<SpanId> span;  // Ascending.
  std::vector<MetricColumn> columns;

  const MetricColumn* column(StringId name) const;
  std::optional<double> value(SpanId id, StringId name) const;
};

}  // namespace opscope
