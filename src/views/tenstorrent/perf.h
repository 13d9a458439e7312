#pragma once

#include <vector>

#include "views/common/view.h"
#include "views/tenstorrent/figures.h"

namespace opscope {

View perf_view();

// The rows that the view's options choose, of a profile that has dispatches.
std::vector<DispatchFigures> selected_figures(const Scope& scope, const Request& request);

// The facts of a selection: its chip, and its time with and without the gaps.
std::vector<Fact> dispatch_facts(const Profile& profile, const std::vector<DispatchFigures>& rows,
                                 const FigureOptions& options);

}  // namespace opscope
