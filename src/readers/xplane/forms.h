#pragma once

#include "readers/common/format.h"

namespace opscope::xplane {

// Both throw FileError.
Profile read_protobuf(const InputFile& file, const ReadOptions& options);
Profile read_json(const InputFile& file, const ReadOptions& options);

}  // namespace opscope::xplane
