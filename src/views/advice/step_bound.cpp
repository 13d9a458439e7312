#include "views/advice/step_bound.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace opscope {
namespace {

constexpr const char *kByKernels = "the device's kernels", *kByOperators = "operators on the CPU",
                     *kByHost = "the host", *kByCommunication = "communication", *kByCopies = "copies",
                     *kByLoading = "data loading";

std::string_view bound_of_idle(IdleCause cause) {
  switch (cause) {
    case IdleCause::kDataLoading:
      return kByLoading;
    case IdleCause::kBetweenKernels:
      return kByKernels;
    case IdleCause::kHeld:
    case IdleCause::kNoLaunch:
    case IdleCause::kLostRecords:
      return "idle time that the profile does not explain";
    default:
      return kByHost;
  }
}

std::map<Family, Nanos> time_by_family(const RuleContext& run) {
  std::map<Family, Nanos> times;
  for (const DeviceLedger& device : run.computes_on_host() ? std::span<const DeviceLedger>() : run.ledger().devices) {
    device.for_each(run.periods(), [&](const LedgerEntry& entry) {
      if (entry.use == Use::kCompute && entry.span != kNoSpan)
        times[run.profile().class_of(entry.span).family] += entry.window.length();
    });
  }
  if (!run.computes_on_host()) return times;
  // Threads may compute at once, and loading has operators too, so these are scaled to the ledger's time.
  double total = 0;
  for (const Computation& one : run.computations()) {
    times[run.profile().class_of(one.span).family] += run.spans().duration[one.span];
    total += run.spans().duration[one.span];
  }
  for (auto& family : times)
    family.second = static_cast<Nanos>(family.second * std::min(1.0, run.times().compute / total));
  return times;
}

// Nothing unless most of the work is modelled.
Nanos least_time(const RuleContext& run) {
  double seconds = 0;
  Nanos modelled = 0;
  for (const TimedCall& call : run.timed_calls().calls) {
    if (!call.workload) continue;
    modelled += call.time;
    const Workload& workload = run.timed_calls().workloads[*call.workload];
    seconds += std::min(std::max(workload.cost.flops / run.peaks()->flops_per_second(workload.type).value_or(HUGE_VAL),
                                 workload.cost.bytes / run.peaks()->bytes_per_second.value_or(HUGE_VAL)),
                        1e-9 * call.time);
  }
  return 2 * modelled > run.times().compute ? std::llround(1e9 * seconds) : 0;
}

}  // namespace

StepBound step_bound(const RuleContext& run) {
  StepBound bound;
  const LedgerTimes& times = run.times();
  if (times.total() == 0) return bound;
  const auto add = [&](std::string_view by, std::string_view part, Nanos total) {
    if (total > 0) bound.parts[std::string(by)][std::string(part)] += run.per_step(run.per_device(total));
  };
  const std::string_view computing = run.computes_on_host() ? kByOperators : kByKernels;
  Nanos rest = times.compute;
  for (const auto& [family, time] : time_by_family(run)) {
    if (family == Family::kOther) continue;
    add(computing, family_name(family), time);
    rest -= time;
  }
  add(computing, "other compute", rest);
  add(kByCommunication, "exposed communication", times.exposed_comm);
  add(kByCopies, "exposed copies", times.exposed_memory);
  for (size_t index = 0; index < kIdleCauseCount; ++index) {
    const auto cause = static_cast<IdleCause>(index);
    if (run.computes_on_host() && cause != IdleCause::kDataLoading) {
      add(kByHost, "between operators", times.idle[cause]);
    } else {
      add(bound_of_idle(cause), (cause == IdleCause::kDataLoading ? "" : "idle: ") + lower(cause_label(cause)),
          times.idle[cause]);
    }
  }
  bound.least = run.per_step(run.per_device(least_time(run)));
  bound.profiles = 1;
  return bound;
}

void StepBound::merge(const StepBound& other) {
  for (const auto& [by, own] : other.parts) {
    for (const auto& [part, time] : own) parts[by][part] += time;
  }
  least += other.least;
  profiles += other.profiles;
}

Nanos StepBound::total() const {
  Nanos total = 0;
  for (const auto& by : parts) {
    for (const auto& part : by.second) total += part.second;
  }
  return total;
}

bool StepBound::is_near_roofline() const { return least > 0 && least >= 0.7 * total(); }

Table StepBound::table() const {
  Table table{.name = "step_parts",
              .title = "Parts of a step",
              .columns = {{"name", Unit::kText, "Part"},
                          {"bound", Unit::kText, "Set by"},
                          {"time_ns", Unit::kNanos, "Time", kAdditive},
                          {"share", Unit::kPercent, "Share", kAdditive}},
              .text_rows = 0};
  for (const auto& [by, own] : parts) {
    for (const auto& [part, time] : own) table.add_row({part, by, time / profiles, percent_of(time, total())});
  }
  table.sort({descending("time_ns")});
  return table;
}

std::vector<Fact> StepBound::facts(TimeText time_text) const {
  constexpr size_t kLargestParts = 3;
  if (total() == 0) return {};
  const Table rows = table();
  std::map<std::string, double> shares;
  std::vector<std::string> largest;
  for (const Row& row : rows.rows) {
    shares[*row[1].text()] += *row[3].number();
    if (largest.size() < kLargestParts)
      largest.push_back(
          fmt::format("{} {} ({})", *row[0].text(), time_text(*row[2].number()), human_percent(*row[3].number())));
  }
  const auto& [by, share] = *std::ranges::max_element(shares, {}, [](const auto& one) { return one.second; });
  const std::string roofline = least == 0 ? ""
                                          : fmt::format("; at the device's peaks the modelled work would take {}",
                                                        human_percent(100.0 * least / total()));
  return {{"Bound by", fmt::format("{}, for {} of the time{}", by, human_percent(share), roofline)},
          {"Largest parts", join(largest, ", ")}};
}

}  // namespace opscope
