#pragma once

#include "readers/tenstorrent/snapshots.h"

namespace opscope::ttnn {

// Replays each operation's captured graph on top of the snapshot before it, and so fills the map's regions, blocks and
// events. Where the two disagree about what an operation left, the snapshot wins.
void replay_memory(RankRecords& records);

}  // namespace opscope::ttnn
