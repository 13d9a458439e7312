#pragma once

#include <optional>
#include <vector>

#include "catalog/server_batch.h"
#include "model/profile.h"

namespace opscope {

// One engine step as an inference server marks it on the host. Nested marks make one.
struct ServerMark {
  Interval window;
  std::optional<ServerBatch> batch;  // Null for a step without requests.
};

// By start, and without overlap.
std::vector<ServerMark> server_marks(const Profile& profile);

// The batch of the first mark that meets `window`; or null.
const ServerBatch* batch_during(const std::vector<ServerMark>& marks, Interval window);

}  // namespace opscope
