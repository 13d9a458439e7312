#include "model/metrics.h"

#include <algorithm>
#include <cmath>

namespace opscope {

const MetricColumn* Metrics::column(StringId name) const {
  const auto found = std::ranges::find(columns, name, &MetricColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

std::optional<double> Metrics::value(SpanId id, StringId name) const {
  const MetricColumn* figures = column(name);
  const auto row = std::ranges::lower_bound(span, id);
  if (figures == nullptr || row == span.end() || *row != id) return std::nullopt;
  const double figure = figures->value[row - span.begin()];
  return std::isnan(figure) ? std::nullopt : std::optional(figure);
}

}  // namespace opscope
