#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/graph.h"

namespace opscope {

// Operators and tensors for Graphviz, coloured by role. `shares` has each node's part of the measured cost, in percent.
std::string render_dot(const Graph& graph, const std::vector<std::optional<double>>& shares, std::string_view name);

}  // namespace opscope
