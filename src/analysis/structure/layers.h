#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/structure/engine_steps.h"

namespace opscope {

// Times here are those of device work or, without any, of the outermost operators. They are totals over `steps`.
struct LayerPart {
  FamilyTimes families{};
  int64_t calls = 0;
  Nanos backward = 0;
  std::map<std::string, Nanos> by_name;

  Nanos time() const;
};

struct LayerCall {
  std::string name;
  std::string op;
  std::string shapes;
  Family family = Family::kOther;
  Nanos time = 0;  // In one step.
};

struct ModelLayers {
  int64_t steps = 0;  // Those with the usual number of layers.
  int64_t other_steps = 0;
  std::vector<std::string> modules;  // By layer; empty where the layers come from the sequence of kernels.
  std::vector<LayerPart> layers;
  std::vector<size_t> kinds;  // By layer, from 0. Layers of a kind run the same kernels.
  LayerPart before, after;
  size_t typical = 0;  // The layer of the commonest kind whose time is its median.
  std::vector<LayerCall> typical_calls;
};

ModelLayers find_layers(const Scope& scope, const std::vector<TimedStep>& steps);

}  // namespace opscope
