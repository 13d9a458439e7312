#pragma once

#include <string>
#include <vector>

#include "analysis/scope/attribution.h"

namespace opscope {

// For each of the map's paths, the path of the layer that it lies in; empty for none. `times` is by path, without the
// modules inside. The layers are the modules of one class that together take most of the time, and their like.
std::vector<std::string> layers_among_modules(const ModuleMap& modules, const std::vector<Nanos>& times);

}  // namespace opscope
