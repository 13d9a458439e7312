#pragma once

#include "server/guard.h"
#include "server/workbench.h"

namespace opscope {

// The answer to any request: a file of the web app, a route's answer, or a failure. It never throws.
HttpResponse respond(Workbench& workbench, const Access& access, HttpRequest request);

}  // namespace opscope
