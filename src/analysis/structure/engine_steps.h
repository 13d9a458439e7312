#pragma once

#include <array>
#include <vector>

#include "analysis/scope/scope.h"
#include "analysis/time/ledger.h"
#include "catalog/server_batch.h"

namespace opscope {

inline constexpr size_t kFamilyCount = static_cast<size_t>(Family::kOther) + 1;
using FamilyTimes = std::array<Nanos, kFamilyCount>;

// One step of an inference server's engine. It suits base/pack.h.
struct EngineStep {
  TimedStep step;
  ServerBatch batch;
  LedgerTimes times;  // Of the mean device.
  FamilyTimes families{};
  bool replays_graph = false;
  // Since the step before, if that is the profile's previous one: on the host, and from its completion to this one's
  // beginning. The second is what the job loses, less the work that ran in it, such as sampling.
  std::optional<Nanos> host_gap;
  std::optional<Nanos> gap;
  Nanos work_in_gap = 0;

  Nanos time() const { return step.period.length(); }
};

// The scope's steps that count and have requests. Empty unless a server marks them.
std::vector<EngineStep> engine_steps(const Scope& scope);

// A time in which requests that were decoding got no token, or got it late, because others were prefilling.
std::vector<Nanos> decode_stalls(const std::vector<EngineStep>& steps);

}  // namespace opscope
