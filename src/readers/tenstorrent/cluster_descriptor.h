#pragma once

#include "io/input_file.h"
#include "model/topology.h"

namespace opscope::ttnn {

// Both throw FileError.
Topology read_cluster_descriptor(const InputFile& file);
// physical_chip_mesh_coordinate_mapping.yaml, whose places win over the descriptor's.
void read_mesh_places(const InputFile& file, Topology& topology);

}  // namespace opscope::ttnn
