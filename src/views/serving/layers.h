#pragma once

#include "analysis/structure/layers.h"
#include "views/common/view.h"

namespace opscope {

// The steps that count; of a server, only those of one phase: the one named, or else that with the most time.
struct LayerSteps {
  std::vector<TimedStep> steps;
  std::string phase;
};
LayerSteps steps_for_layers(const Scope& scope, std::string_view phase);

View layers_view();

}  // namespace opscope
