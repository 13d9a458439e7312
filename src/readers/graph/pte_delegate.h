#pragma once

#include "base/warning.h"
#include "readers/graph/flat_table.h"
#include "readers/graph/pte.h"

namespace opscope {

// The partition that a BackendDelegate table stands for, without its ports. `file` is the whole .pte.
PtePartition read_partition(std::string_view file, const FlatTable& delegate, std::string_view method, size_t index,
                            WarningLog& warnings);

// What it was compiled for and with.
GraphAttributes partition_properties(const PtePartition& partition);

}  // namespace opscope
