#pragma once

#include <vector>

#include "analysis/memory/space_use.h"
#include "report/report.h"

namespace opscope {

// The space that would run out first: a core's, a device's or the host's, then the highest peak. There must be one.
const SpaceUse& fullest_space(const std::vector<SpaceUse>& spaces);

std::vector<Fact> memory_facts(const SpaceUse& fullest);

// `memory.growth` and `memory.unused_reserve`, each for the space where it is worst.
std::vector<Finding> memory_findings(const std::vector<SpaceUse>& spaces);

}  // namespace opscope
