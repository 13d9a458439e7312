#pragma once

#include <vector>

#include "model/profile.h"

namespace opscope {

// By SpanId: whether the span launched device work that the profile holds.
std::vector<bool> launching_spans(const Timeline& timeline);

// The launches whose device work the profile lacks, by start. Those made while a graph is captured rightly have none,
// and are left out. So is everything in a profile that ties no work to a launch.
std::vector<SpanId> lost_launches(const Profile& profile);

// Warns of them, but not of those at the very end, whose work may have run after the recording.
void report_lost_launches(Profile& profile);

// When launches were being captured into a graph, and so ran nothing.
IntervalSet capture_time(const Profile& profile);

}  // namespace opscope
