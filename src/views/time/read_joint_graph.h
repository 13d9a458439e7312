#pragma once

#include <functional>

#include "analysis/replay/joint_graph.h"
#include "views/common/visit.h"

namespace opscope {

// The joint graph of the whole run, whatever is selected, and for each rank what `describe` makes of its own graph.
template <typename Describe>
auto read_joint_graph(const Request& request, Share share, Describe describe) {
  using Description = std::invoke_result_t<Describe, const Scope&, const StepGraph&>;
  std::vector<RankGraph> ranks;
  std::vector<Description> descriptions;
  const auto read = [&](const SharedSteps& shared) {
    ranks.clear();
    descriptions.clear();
    reduce_profiles(
        request, request.run(),
        [&](const Scope& scope) {
          RankGraph rank = rank_graph(scope, request.selection, shared);
          Description description = describe(scope, *rank.graph);
          return std::pair(std::move(rank), std::move(description));
        },
        [&](std::pair<RankGraph, Description> one) {
          ranks.push_back(std::move(one.first));
          descriptions.push_back(std::move(one.second));
        });
  };
  read({});
  // A collective that one rank leaves out would keep its recorded wait on the others.
  if (const SharedSteps shared = steps_to_share(ranks, share); !shared.empty()) read(shared);
  return std::pair(join_graphs(std::move(ranks)), std::move(descriptions));
}

}  // namespace opscope
