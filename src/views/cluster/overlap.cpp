#include "views/cluster/overlap.h"

#include "analysis/time/ledger.h"

namespace opscope {

OverlapTimes& OverlapTimes::operator+=(const OverlapTimes& more) {
  return *this = {time + more.time, compute + more.compute, comm + more.comm, overlap + more.overlap,
                  other + more.other};
}

std::vector<WorkerOverlap> worker_overlaps(const Scope& scope) {
  const Profile& profile = scope.profile();
  std::vector<WorkerOverlap> workers;
  const std::shared_ptr<const Ledger> ledger = scope.ledger(scope.steps_or_whole());
  for (const DeviceLedger& device : ledger->devices) {
    WorkerOverlap& worker =
        workers.emplace_back(WorkerOverlap{profile.rank, profile.capture, device.device, !device.device});
    for (const TimedStep& step : scope.steps_or_whole()) {
      const LedgerTimes times = device.times(step.period);
      worker.steps.push_back({step.number,
                              {times.total(), times.compute, times.comm, times.comm - times.exposed_comm,
                               times.exposed_memory + times.idle.total()}});
      worker.total += worker.steps.back().times;
    }
  }
  return workers;
}

}  // namespace opscope
