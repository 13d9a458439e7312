#pragma once

#include "analysis/scope/scope.h"

namespace opscope {

// Pages select device work by its launch, which may be long before it runs. These lead from one time to the other.

// When a track ran the work that is in scope. Work that follows on without other work between is one interval.
std::vector<Interval> time_of_selected_work(const Scope& scope, TrackId track);

// When the work that a track ran during `window` was launched; null if it ran none.
std::optional<Interval> time_of_launches(const Scope& scope, TrackId track, Interval window);

}  // namespace opscope
