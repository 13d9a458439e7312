#pragma once

#include "io/input_file.h"
#include "model/traffic.h"

namespace opscope::ttnn {

// A timeline of tt-npe. Throws FileError.
TrafficTimeline read_npe_timeline(const InputFile& file, Progress* progress, StringPool& strings);

// Gives the timelines the calls that a manifest names for their files.
void read_npe_manifest(const InputFile& file, Traffic& traffic);

}  // namespace opscope::ttnn
