#pragma once

#include "cli/common/serve.h"

namespace opscope {

// Serves in a process of its own, which outlives the terminal. Returns the exit status once that process has printed
// its address, or has failed. No other thread may have been started yet.
int serve_as_daemon(const ServeOptions& options, const Console& console);

}  // namespace opscope
