#pragma once

#include "views/compare/side.h"

namespace opscope {

// Fills Side::by_source. A device's busy time goes to the function that launched the work, and its idle time to the
// one that the host was in. Without a device it is the host's time.
void add_source_shares(const SideSource& source, Side& side);

}  // namespace opscope
