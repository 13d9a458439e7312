#include "views/compare/shares.h"

#include <queue>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>
#include "analysis/scope/attribution.h"
#include "analysis/time/ledger.h"
#include "analysis/time/stages.h"
#include "base/adaptive_sort.h"
#include "base/text.h"

namespace opscope {
namespace {

constexpr const char* kExposedCommunication = "exposed communication";

// Counts the calls of the operators that have a row.
void count_calls(const SideSource& source, const RowsByName& rows) {
  for (const SpanRange thread : source.whole.timeline().spans_on(TrackKind::kThread)) {
    for (const SpanId id : thread) {
      StepSum* row = source.called[id] == id ? rows.find(id) : nullptr;
      if (row != nullptr && source.step_of(id)) ++row->calls;
    }
  }
}

void drop_empty_rows(Sums& sums) {
  std::erase_if(sums, [](const auto& row) { return row.second.by_step.empty(); });
}

// Calls `take` with each step's index, and each entry of the ledger in it with its share of the devices' mean.
template <typename Take>
void for_entries(const Ledger& ledger, const std::vector<TimedStep>& steps, Take take) {
  const auto devices = static_cast<double>(ledger.devices.size());
  for (size_t step = 0; step < steps.size(); ++step) {
    for (const DeviceLedger& device : ledger.devices) {
      for (const LedgerEntry& entry : overlapping(device.entries, steps[step].period))
        take(step, entry, static_cast<double>(overlap(entry.window, steps[step].period).length()) / devices);
    }
  }
}

// In the kinds of a profiler's own step table, which counts copies as idle time.
Sums shares_by_kind(const Ledger& ledger, const std::vector<TimedStep>& steps) {
  Sums sums;
  StepSum &compute = sums["compute"], &communication = sums[kExposedCommunication], &idle = sums["idle"];
  for_entries(ledger, steps, [&](size_t step, const LedgerEntry& entry, double time) {
    (entry.use == Use::kCompute ? compute : entry.use == Use::kCommunication ? communication : idle).add(step, time);
  });
  return sums;
}

Sums shares_by_operator(const Ledger& ledger, const SideSource& source) {
  Sums sums;
  RowsByName operators(source, sums);
  StepSum &unlinked = sums[std::string(kUnlinked)], &communication = sums[kExposedCommunication],
          &copies = sums["exposed copies"];
  std::array<StepSum*, kIdleCauseCount> idle{};
  for (size_t cause = 0; cause < kIdleCauseCount; ++cause)
    idle[cause] = &sums["idle: " + lower(cause_label(static_cast<IdleCause>(cause)))];
  const auto row_of = [&](const LedgerEntry& entry) -> StepSum& {
    if (entry.use == Use::kIdle) return *idle[static_cast<size_t>(entry.cause)];
    if (entry.use != Use::kCompute) return entry.use == Use::kCopy ? copies : communication;
    return entry.span == kNoSpan ? unlinked : operators.of_work(entry.span);
  };
  for_entries(ledger, source.steps,
              [&](size_t step, const LedgerEntry& entry, double time) { row_of(entry).add(step, time); });
  count_calls(source, operators);
  drop_empty_rows(sums);
  return sums;
}

// Something that the host was doing. Of several at once, the one of highest priority gets the time.
struct HostRange {
  Interval window;
  int priority = 0;
  SpanId span = kNoSpan;  // None for data loading.

  // Of equals, the one that began first wins.
  bool operator<(const HostRange& other) const {
    return std::tie(priority, other.window.start, other.span) < std::tie(other.priority, window.start, span);
  }
};

// By start.
std::vector<HostRange> host_ranges(const SideSource& source) {
  constexpr int kOperator = 1 << 16, kLoading = 2 << 16;  // Above any depth.
  const Timeline& timeline = source.whole.timeline();
  const Spans& spans = timeline.spans;
  std::vector<HostRange> ranges;
  for (const SpanRange thread : timeline.spans_on(TrackKind::kThread)) {
    for (const SpanId id : thread) {
      const bool is_range = source.called[id] == kNoSpan && spans.kind[id] != SpanKind::kStep;
      if (is_range || source.called[id] == id)
        ranges.push_back({spans.interval(id), (is_range ? 0 : kOperator) + spans.depth[id], id});
    }
  }
  const IntervalSet loading = marked_time(timeline, Stage::kDataLoader);
  for (const Interval window : loading.intervals()) ranges.push_back({window, kLoading});
  adaptive_sort(ranges.begin(), ranges.end(),
                [](const HostRange& a, const HostRange& b) { return a.window.start < b.window.start; });
  return ranges;
}

// Calls `take` with each step's index, each stretch's length, and what the host was in: null between operators.
template <typename Take>
void for_host_stretches(const SideSource& source, Take take) {
  const std::vector<HostRange> ranges = host_ranges(source);
  auto next = ranges.begin();
  std::priority_queue<HostRange> open;  // Those that have ended are dropped when they come to the top.
  for (size_t step = 0; step < source.steps.size(); ++step) {
    const Interval period = source.steps[step].period;
    for (Nanos now = period.start; now < period.end;) {
      for (; next != ranges.end() && next->window.start <= now; ++next) {
        if (next->window.end > now) open.push(*next);
      }
      while (!open.empty() && open.top().window.end <= now) open.pop();
      const Nanos until = std::min({period.end, next == ranges.end() ? period.end : next->window.start,
                                    open.empty() ? period.end : open.top().window.end});
      take(step, static_cast<double>(until - now), open.empty() ? nullptr : &open.top());
      now = until;
    }
  }
}

// Sums by stage, module and operator. A name is a path, with a line for each level.
class StackSums {
 public:
  explicit StackSums(const SideSource& source)
      : source_(source),
        modules_(source.whole.profile().has(Facet::kModules) ? map_modules(source.whole.profile()) : ModuleMap()),
        stages_(source.whole.timeline()) {}

  StepSum& of_call(SpanId call) {
    const Spans& spans = source_.whole.spans();
    if (call == kNoSpan) return of_path(std::string(kUnlinked));
    return calls_[{stages_.at(spans.start[call]), modules_.of_span.empty() ? 0 : modules_.of_span[call],
                   spans.name[call]}];
  }
  StepSum& of_path(const std::string& path) { return paths_[path]; }

  Sums sums() && {
    for (const auto& [key, sum] : calls_) {
      const auto& [stage, module, name] = key;
      std::string path = mapped_name(source_.names, modules_.paths[module]);
      std::ranges::replace(path, '/', '\n');
      paths_[fmt::format("{}\n{}{}{}", stage_label(stage), path, path.empty() ? "" : "\n",
                         mapped_name(source_.names, source_.whole.profile().strings[name]))]
          .add(sum);
    }
    drop_empty_rows(paths_);
    return std::move(paths_);
  }

 private:
  const SideSource& source_;
  ModuleMap modules_;
  HostStages stages_;
  absl::flat_hash_map<std::tuple<Stage, uint32_t, StringId>, StepSum> calls_;
  Sums paths_;
};

Sums device_stacks(const Ledger& ledger, const SideSource& source) {
  StackSums stacks(source);
  StepSum &communication = stacks.of_path("Exposed communication"), &copies = stacks.of_path("Exposed copies");
  std::array<StepSum*, kIdleCauseCount> idle{};
  for (size_t cause = 0; cause < kIdleCauseCount; ++cause)
    idle[cause] = &stacks.of_path(fmt::format("Idle\n{}", cause_label(static_cast<IdleCause>(cause))));
  for_entries(ledger, source.steps, [&](size_t step, const LedgerEntry& entry, double time) {
    StepSum& row = entry.use == Use::kIdle   ? *idle[static_cast<size_t>(entry.cause)]
                   : entry.use == Use::kCopy ? copies
                   : entry.use != Use::kCompute
                       ? communication
                       : stacks.of_call(entry.span == kNoSpan ? kNoSpan : source.launcher_of(entry.span));
    row.add(step, time);
  });
  return std::move(stacks).sums();
}

}  // namespace

Sums host_stacks(const SideSource& source) {
  StackSums stacks(source);
  StepSum &loading = stacks.of_path("Data loading"), &between = stacks.of_path("Between operators");
  for_host_stretches(source, [&](size_t step, double time, const HostRange* range) {
    (range == nullptr ? between : range->span == kNoSpan ? loading : stacks.of_call(range->span)).add(step, time);
  });
  return std::move(stacks).sums();
}

void add_device_shares(const SideSource& source, Side& side) {
  const Profile& profile = source.whole.profile();
  const Ledger ledger = make_ledger(profile, source.steps);
  side.by_kind = shares_by_kind(ledger, source.steps);
  if (profile.lacks_kernels) return;
  side.by_device = shares_by_operator(ledger, source);
  side.stacks = device_stacks(ledger, source);
}

Sums host_shares(const SideSource& source) {
  Sums sums;
  RowsByName rows(source, sums);
  StepSum &loading = sums["data loading"], &between = sums["between operators"];
  for_host_stretches(source, [&](size_t step, double time, const HostRange* range) {
    (range == nullptr ? between : range->span == kNoSpan ? loading : rows[range->span]).add(step, time);
  });
  count_calls(source, rows);
  drop_empty_rows(sums);
  return sums;
}

}  // namespace opscope
