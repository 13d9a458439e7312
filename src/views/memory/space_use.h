#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/value.h"
#include "views/memory/levels.h"
#include "views/memory/owners.h"

namespace opscope {

inline constexpr std::string_view kFromBefore = "(from before the capture)";

// Blocks that one operator allocated, in one function, module and stage.
struct HeldMemory {
  std::string owner;
  std::string module;
  std::string stage;
  std::string source;
  std::optional<int64_t> blocks;  // Null for what no recorded block explains.
  int64_t bytes = 0;
  std::optional<int64_t> largest;
};

struct StepMemory {
  int64_t step = 0;
  MemoryLevel start;
  MemoryLevel end;
  MemoryLevel most;

  int64_t growth() const { return end.allocated - start.allocated; }
};

// How one space of one profile was used.
struct SpaceUse {
  int64_t rank = 0;
  int64_t capture = 0;
  std::optional<int64_t> device;
  std::string name;
  bool is_relative = false;
  std::string counted_per;
  std::optional<int64_t> capacity;

  MemoryLevel most;  // Its time is the peak's, from the start of the profile.
  int64_t reserved_at_peak = kUnknown;
  std::optional<int64_t> peak_step;
  std::string peak_stage;
  std::string peak_owner;
  std::vector<HeldMemory> at_peak;  // Largest first. They add up to the peak.

  std::vector<StepMemory> steps;
  // The mean without the first step, which fills caches and optimizer state; and who kept the most in that time.
  std::optional<int64_t> growth;
  std::string keeper;
  std::string keeper_source;

  size_t index = 0;  // Of the space in its profile, and of the peak among its levels.
  size_t peak_level = 0;
  bool is_snapshot = false;
  bool lacks_times = false;
  int64_t records = 0;  // Its levels.

  // "device 0", or "rank 1, capture 2, host" in full.
  std::string place() const;
  std::string full_place() const;
};

// One owner for each operator, function and stage. Its module is the one that holds all its blocks, if any does.
SpaceUse with_modules_merged(SpaceUse use);

// `alive` is alive_at_level() of the peak.
SpaceUse space_use(const Scope& scope, const MemorySpace& space, const BlockOwners& owners, const LevelCurve& curve,
                   const LevelCurve::Peak& peak, const std::vector<bool>& alive);

// Of each of the profile's spaces that has a level in scope.
std::vector<SpaceUse> space_uses(const Scope& scope, const BlockOwners& owners);

}  // namespace opscope
