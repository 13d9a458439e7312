#pragma once

#include "render/chart_data.h"

// The charts that have axes. Each is empty when there is nothing to draw. Places across are percentages, so a plot
// fills any width while its text keeps its size.

namespace opscope::html {

std::string stacked_plot(const ChartData& data);
// Lines or points.
std::string xy_plot(const ChartData& data);

std::string swatch(std::string_view colour);
// Empty for one series.
std::string legend_markup(const std::vector<Series>& series);
// Empty if nothing is left out.
std::string left_out_note(size_t count);

}  // namespace opscope::html
