#pragma once

#include "views/compare/side.h"

namespace opscope {

// Reads the ledger into `by_kind` (compute, exposed communication, idle) and, where the profile has its kernels, into
// `by_device` (compute by operator, exposed communication, exposed copies, idle by cause) and `stacks`. Devices are
// averaged.
void add_device_shares(const SideSource& source, Side& side);

// The steps as the host spent them: data loading, else the innermost operator, else the innermost other range.
Sums host_shares(const SideSource& source);
// The same, by stage, module and operator.
Sums host_stacks(const SideSource& source);

}  // namespace opscope
