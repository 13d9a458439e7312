#pragma once

#include "analysis/compare/side.h"

namespace opscope {

// The steps as a device spent them: compute by operator, exposed communication, exposed copies, idle by cause. Several
// devices are averaged.
Sums device_shares(const SideSource& source);

// The same in the three kinds that a profile without kernels may report: compute, exposed communication and idle.
// Empty where the device's time is not known.
Sums kind_shares(const SideSource& source, const Sums& by_device);

// The steps as the host spent them: data loading, operators, other ranges, and the rest.
Sums host_shares(const SideSource& source);

}  // namespace opscope
