#pragma once

#include <map>
#include <optional>
#include <vector>

#include "io/sqlite.h"
#include "model/memory_map.h"
#include "model/profile.h"
#include "readers/tenstorrent/captured_graph.h"
#include "readers/tenstorrent/spellings.h"

namespace opscope::ttnn {

// Addresses are reused, and those of different kinds of memory overlap, so a buffer's place is all three.
struct BufferPlace {
  int64_t device = 0;
  int64_t type = 0;
  int64_t address = 0;

  auto operator<=>(const BufferPlace&) const = default;
};

// A buffer that the snapshots after several operations in a row all hold.
struct SnapshotRun {
  BufferPlace place;
  int64_t bytes = 0;
  int64_t layout = kUnknown;
  OperationId first = 0;
  OperationId last = 0;
  std::vector<CoreRectangle> cores;  // Where its pages were recorded.
};

// What the database says of one rank, before it is replayed.
struct RankRecords {
  Profile profile;
  MemoryMap map;                                         // Its operations and tensors.
  std::vector<CapturedGraph> graphs;                     // By operation.
  std::vector<std::vector<CoreRectangle>> tensor_cores;  // By tensor.
  std::vector<SnapshotRun> runs;                         // By first operation.
  bool has_snapshots = true;

  struct ChipMemory {
    int64_t columns = 8;
    int64_t rows = 8;
    std::optional<int64_t> l1_bytes;
    std::optional<int64_t> first_l1_address;
    int64_t l1_banks = 64;
  };
  std::map<int64_t, ChipMemory> devices;
};

using Ranks = std::map<int64_t, RankRecords>;

// Streams `buffers`, and the pages or chunks, into runs: memory follows the number of buffers, not that of rows.
void fold_snapshots(const SqliteFile& database, Ranks& ranks);

}  // namespace opscope::ttnn
