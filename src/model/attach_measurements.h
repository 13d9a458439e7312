#pragma once

#include "model/profile.h"

namespace opscope {

// Gives each kernel of a finished timeline the counters of a launch in `measured` with the same name, grid and block;
// of several, the one nearest in length. The traffic that was measured then stands in for the modelled one.
void attach_measurements(const Profile& measured, Profile& profile);

}  // namespace opscope
