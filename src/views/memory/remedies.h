#pragma once

#include "views/memory/block_parts.h"
#include "views/memory/space_use.h"

namespace opscope {

// A change to the job, and what it would do to its memory.
struct Remedy {
  std::string_view name;  // "recompute", "halve-batch"; docs/reference/memory.md lists them.
  std::string action;
  std::string source;
  int64_t saves = 0;
  int64_t peak_after = 0;
  bool is_of_reserve = false;  // Both figures are of reserved memory, and the saving is the most that it could be.
};

struct RemedyQuestion {
  const Scope& scope;
  const MemorySpace& space;
  const SpaceUse& use;
  const BlockOwners& owners;
  const BlockParts& parts;
  const Refusal* refusal = nullptr;  // If set, the figures are of that moment, with what was asked for.
  int64_t ranks = 1;                 // Of the job.
};

// Each by itself, by replaying the recorded allocations. Largest first; those under 1% are left out.
std::vector<Remedy> price_remedies(const RemedyQuestion& question);

}  // namespace opscope
