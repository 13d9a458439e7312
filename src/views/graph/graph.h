#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/graph.h"
#include "views/common/view.h"

namespace opscope {

View graph_view();

// A graph of a run, with what a profile beside it measured.
struct CostedGraph {
  std::shared_ptr<const Profile> owner;
  std::vector<std::optional<double>> shares;  // Of all measured cost, in percent, by node.
  std::vector<Value> work;                    // In `unit`.
  std::vector<NodeRole> roles;                // With the operators that the profile saw fall back to the CPU.
  Unit unit = Unit::kNanos;
  std::vector<std::string> other_files;

  // Empty for a run without one.
  const Graph& graph() const;
};

// The one that --model names; by default the one that most of the measured operators are in.
CostedGraph graph_of_run(const Request& request);

}  // namespace opscope
