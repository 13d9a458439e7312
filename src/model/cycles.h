#pragma once

#include "model/profile.h"

namespace opscope {

// Turns the times of a profile that counts cycles into nanoseconds. Instants are rounded, not durations, so spans that
// touched or nested still do. Throws FileError if the times would not fit.
void apply_clock(Profile& profile, double megahertz);

}  // namespace opscope
