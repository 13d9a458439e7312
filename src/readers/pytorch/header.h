#pragma once

#include "io/json.h"
#include "readers/common/format.h"

namespace opscope::pytorch {

// Takes rank, devices, versions and the clock's origin from the keys around the event array.
void apply_header(const Json& header, const InputFile& file, Profile& profile);

// Nothing where the rank may be recorded after the events.
std::optional<Identity> identify(const std::vector<InputFile>& files);

}  // namespace opscope::pytorch
