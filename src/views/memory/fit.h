#pragma once

#include "report/report.h"
#include "views/memory/out_of_memory.h"

namespace opscope {

// Whether one profile's memory sufficed, what its peak is made of, and what would lower it. It is about the space that
// ran out; else about the fullest.
struct MemoryFit {
  SpaceUse use;
  std::vector<RefusedRequest> refused;  // In any of the profile's spaces. The last is the one to explain.
  std::optional<BlockParts::Division> division;
  std::vector<Remedy> remedies;
  std::optional<Fact> unused_reserve;

  // Among a run's profiles, the highest is the one to show.
  std::tuple<bool, bool, bool, int64_t> urgency() const;
  std::vector<Finding> findings() const;
};

// `spaces` are the uses of the profile's spaces, or of some; there is at least one.
MemoryFit fit_of(const Scope& scope, const std::vector<SpaceUse>& spaces, const BlockOwners& owners, int64_t ranks);

// Adds the tables `peak_parts` and `remedies`, which are empty without a fit, and a chart of the first.
void add_fit(const MemoryFit* fit, Report& report);

}  // namespace opscope
