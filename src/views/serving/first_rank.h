#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "views/common/visit.h"

namespace opscope {

// The ranks of a server run the same steps, and those of a pipeline different layers, so adding them up would mislead.
// This is the request for the first selected rank alone.
inline Request for_first_rank(Request request, const Run& run) {
  const auto first =
      std::ranges::find_if(run.entries, [&](const RunEntry& one) { return request.selection.has_rank(one.rank); });
  if (first != run.entries.end()) request.selection.ranks = {first->rank};
  request.reads_whole_run = false;
  return request;
}

// Says so, where the run has others.
inline std::vector<Fact> first_rank_facts(const Request& request, const Run& run) {
  std::set<int64_t> ranks;
  for (const RunEntry& entry : run.entries) {
    if (request.selection.has_rank(entry.rank)) ranks.insert(entry.rank);
  }
  if (ranks.size() < 2) return {};
  return {{"Rank", fmt::format("{}, of {}; --rank chooses another", *ranks.begin(), ranks.size())}};
}

}  // namespace opscope
