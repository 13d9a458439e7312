#pragma once

#include "report/report.h"
#include "views/memory/remedies.h"

namespace opscope {

enum class RefusalCause : uint8_t { kUntold, kCapacity, kFragmentation };

// A refusal with what the rest of the profile says about it.
struct RefusedRequest {
  int64_t rank = 0;
  int64_t capture = 0;
  size_t space = 0;  // An index into the profile's memory.
  std::optional<int64_t> device;
  std::string space_name;
  std::string place;
  std::string counted_per;
  std::optional<int64_t> capacity;
  Refusal figures;  // Its ids mean nothing without the profile.
  Value time;       // From the start of the profile.
  std::optional<int64_t> step;
  std::string owner;
  std::string source;
  bool was_survived = false;  // The program went on allocating.
  bool has_expandable_segments = false;
  std::vector<HeldMemory> holders;  // Largest first, by source. See add_holders().

  RefusalCause cause() const;
  // How much more it would have taken. Nothing unless the cause is capacity.
  std::optional<int64_t> shortfall() const;
};

// Those of one space that are in scope, by time.
std::vector<RefusedRequest> refused_requests(const Scope& scope, const SpaceUse& use, const BlockOwners& owners);

// Works out who held memory then, and the largest free piece. For fragmentation, only blocks that pin a segment count.
void add_holders(const MemorySpace& space, const BlockOwners& owners, RefusedRequest& request);

// Whether the remedy gets the job past the request, where that can be told.
std::optional<bool> is_enough(const Remedy& remedy, const RefusedRequest& request);

// `memory.out-of-memory`, about the last of `requests`.
Finding out_of_memory_finding(const std::vector<RefusedRequest>& requests, const std::vector<Remedy>& remedies);

Table refusals_table(const std::vector<RefusedRequest>& requests);

}  // namespace opscope
