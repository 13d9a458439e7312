#pragma once

#include "readers/tenstorrent/snapshots.h"

namespace opscope::ttnn {

// db.sqlite of any version, by rank. It has at least one. Throws FileError.
Ranks read_memory_database(const InputFile& file, Progress* progress);

// One captured graph saved by itself, as a report of one operation.
Ranks read_lone_graph(const InputFile& file, Progress* progress);

}  // namespace opscope::ttnn
