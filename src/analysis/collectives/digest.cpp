#include "analysis/collectives/digest.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>

#include "analysis/scope/sources.h"
#include "analysis/time/stages.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/weighted_mean.h"
#include "catalog/ascend.h"

namespace opscope {
namespace {

void add_host_times(const Scope& scope, RankDigest& digest) {
  const Spans& spans = scope.spans();
  std::vector<Interval> active, operators;
  for (const SpanRange thread : scope.timeline().spans_on(TrackKind::kThread)) {
    Nanos covered = INT64_MIN;
    for (const SpanId id : thread) {
      const bool is_activity = spans.kind[id] == SpanKind::kOperator || spans.kind[id] == SpanKind::kRuntime ||
                               spans.role[id] == SpanRole::kCommunication;
      if (!is_activity || spans.end(id) <= covered) continue;
      covered = spans.end(id);
      active.push_back(spans.interval(id));
      if (spans.kind[id] == SpanKind::kOperator && spans.role[id] != SpanRole::kCommunication)
        operators.push_back(spans.interval(id));
    }
  }
  const bool has_host = !operators.empty();
  const IntervalSet loading = marked_time(scope.timeline(), Stage::kDataLoader),
                    busy = IntervalSet(std::move(active)).united(loading);
  const IntervalSet computing = IntervalSet(std::move(operators)).without(loading);
  for (const TimedStep& step : digest.calls.steps) {
    digest.steps.push_back({.loading = loading.clipped(step.host).length(),
                            .pause = has_host ? step.host.length() - busy.clipped(step.host).length() : 0,
                            .operators = computing.clipped(step.host).length()});
  }
}

size_t arrival_part(const LedgerEntry& entry) {
  return entry.use != Use::kIdle ? static_cast<size_t>(entry.use) : entry.cause == IdleCause::kDataLoading ? 3 : 4;
}

void add_arrivals(const Ledger& ledger, RankDigest& digest) {
  const RankCalls& own = digest.calls;
  digest.arrivals.resize(own.calls.size());
  std::vector<std::pair<Nanos, std::array<double, kArrivalParts.size()>>>
      reached;  // By step: until when, and the sums.
  for (const TimedStep& step : own.steps) reached.push_back({step.period.start, {}});
  for (size_t index = 0; index < own.calls.size(); ++index) {
    const RankCall& call = own.calls[index];
    if (call.step == kNoStep) continue;
    auto& sums = reached[call.step].second;
    const Interval since{reached[call.step].first, call.start};
    for (const DeviceLedger& device : ledger.devices) {
      for (const LedgerEntry& entry : overlapping(device.entries, since))
        sums[arrival_part(entry)] += 1.0 * overlap(entry.window, since).length() / ledger.devices.size();
    }
    reached[call.step].first = std::max(since.start, since.end);
    std::ranges::copy(sums, digest.arrivals[index].begin());
  }
}

void add_device_times(const Scope& scope, RankDigest& digest) {
  const Ledger ledger = make_ledger(scope.profile(), digest.calls.steps);
  add_arrivals(ledger, digest);
  for (size_t index = 0; index < digest.steps.size() && !ledger.devices.empty(); ++index) {
    LedgerTimes times;
    for (const DeviceLedger& device : ledger.devices) times += device.times(digest.calls.steps[index].period);
    digest.steps[index].exposed_comm = times.exposed_comm / std::ssize(ledger.devices);
    if (!ledger.is_of_host())
      digest.steps[index].device = {times.compute, times.exposed_comm, times.exposed_memory, times.idle.total(),
                                    times.comm};
  }
}

// The first size of every input but the last two, which say how the rows are grouped.
int64_t routed_tokens(std::string_view shapes) {
  std::vector<int64_t> firsts;
  for (const std::string_view shape : split(shapes, '[')) {
    if (const std::optional<int64_t> size = parse_integer(shape.substr(0, shape.find_first_of(",]"))))
      firsts.push_back(std::clamp<int64_t>(*size, 0, INT32_MAX));
  }
  return firsts.size() > 2 ? std::accumulate(firsts.begin(), firsts.end() - 2, int64_t{0})
         : firsts.empty()  ? 0
                           : firsts.front();
}

void add_kernels(const Scope& scope, const std::vector<SpanId>& work, RankDigest& digest) {
  constexpr size_t kKeptKernels = 16, kLongestName = 200;
  const Profile& profile = scope.profile();
  const Spans& spans = scope.spans();
  const Counter* clock = clock_counter(profile);
  absl::flat_hash_map<StringId, Nanos> times;
  WeightedMean frequency;
  for (const SpanId id : work) {
    if (spans.kind[id] != SpanKind::kCompute) continue;
    times[spans.name[id]] += spans.duration[id];
    if (clock != nullptr) frequency.add(lowest_during(*clock, spans.interval(id)), spans.duration[id]);
    if (profile.class_of(id).op == kGroupedMatmulOp)
      digest.tokens += routed_tokens(profile.strings[profile.timeline.details_of(id).input_shapes]);
  }
  digest.clock_mhz = frequency.value();
  std::vector<std::pair<Nanos, std::string_view>> longest;
  for (const auto& [name, time] : times) longest.emplace_back(time, profile.strings[name]);
  std::ranges::sort(longest, std::greater<>());
  for (size_t index = 0; index < std::min(longest.size(), kKeptKernels); ++index)
    digest.kernels[std::string(longest[index].second.substr(0, kLongestName))] += longest[index].first;
}

// The same for experts that a framework's own operator runs.
void add_operator_tokens(const Scope& scope, RankDigest& digest) {
  const Profile& profile = scope.profile();
  if (digest.tokens > 0 || std::ranges::count(profile.timeline.classes, kGroupedMatmulOp, &SpanClass::op) == 0) return;
  const Spans& spans = scope.spans();
  const auto is_grouped = [&](SpanId id) { return id != kNoSpan && profile.class_of(id).op == kGroupedMatmulOp; };
  for (const SpanId id : spans.all()) {
    if (spans.kind[id] != SpanKind::kOperator || !is_grouped(id) || is_grouped(spans.parent[id]) || !scope.contains(id))
      continue;
    const std::string_view shapes = profile.strings[profile.timeline.details_of(id).input_shapes];
    digest.tokens += routed_tokens(shapes.substr(0, shapes.find(']')));
  }
}

void add_links(const Scope& scope, RankDigest& digest) {
  const Profile& profile = scope.profile();
  std::map<std::tuple<StringId, StringId, int64_t, int64_t>, RankLink> links;
  for (const Transfer& one : profile.transfers) {
    const bool is_selected = !scope.windows() || std::ranges::count(scope.steps(), one.step, &TimedStep::number) > 0;
    if (!is_selected || !one.time || one.source_index == one.destination_index) continue;
    RankLink& link = links[{one.group, one.link, one.source_index, one.destination_index}];
    link = {std::string(profile.strings[one.group]),
            std::string(profile.strings[one.link]),
            one.source_index,
            one.destination_index,
            one.source_rank,
            one.destination_rank,
            link.bytes + one.bytes,
            link.time + *one.time};
  }
  for (auto& link : links) digest.links.push_back(std::move(link.second));
}

void add_overlap(const Scope& scope, const std::vector<SpanId>& work, RankDigest& digest) {
  std::map<std::string, std::vector<Interval>> by_group;
  for (const RankCall& call : digest.calls.calls)
    by_group[digest.calls.groups[digest.calls.kind_of(call).group].name].push_back({call.start, call.end()});
  std::vector<Interval> compute;
  for (const SpanId id : work) {
    if (scope.spans().kind[id] == SpanKind::kCompute) compute.push_back(scope.spans().interval(id));
  }
  if (compute.empty()) return;
  const IntervalSet computing(std::move(compute));
  for (auto& [group, windows] : by_group) {
    const IntervalSet communicating(std::move(windows));
    digest.overlap[group] = {communicating.length(), communicating.without(computing).length()};
  }
}

// A task ends where the phase changes, or where the device is left waiting for a hundredth of a step.
void add_pipeline_tasks(const Scope& scope, std::vector<SpanId> work, RankDigest& digest) {
  constexpr size_t kMostTasks = 256;
  const Spans& spans = scope.spans();
  const bool sends = std::ranges::any_of(digest.calls.kinds, &CallKind::is_point_to_point);
  if ((!sends && digest.pipeline_size < 2) || digest.calls.steps.empty()) return;
  std::erase_if(work, [&](SpanId id) { return spans.kind[id] != SpanKind::kCompute; });
  std::ranges::stable_sort(work, {}, [&](SpanId id) { return spans.start[id]; });
  const HostStages stages(scope.timeline());
  const Nanos longest_pause = digest.step_time / 100;
  for (const SpanId id : work) {
    const Stage launched_in = stages.at(scope.anchor(id));
    const Stage stage = spans.cause[id] == kNoSpan                                            ? Stage::kOther
                        : launched_in == Stage::kOptimizer || launched_in == Stage::kBackward ? launched_in
                                                                                              : Stage::kForward;
    std::vector<PipelineTask>& tasks = digest.tasks;
    if (!tasks.empty() && tasks.back().stage == stage && spans.start[id] - tasks.back().window.end <= longest_pause) {
      tasks.back().window = hull(tasks.back().window, spans.interval(id));
    } else if (tasks.size() < kMostTasks) {
      tasks.push_back({spans.interval(id), stage});
    } else {
      break;
    }
  }
}

void add_functions(const Scope& scope, RankDigest& digest) {
  if (!scope.profile().has(Facet::kStacks)) return;
  const SourceMap sources(scope.profile());
  const std::vector<TimedStep> steps = scope.counted_steps();
  std::vector<Nanos> times(sources.places().size());
  for (const TimedStep& step : steps) {
    for (const SourceStretch& one : sources.main_thread(step.host))
      times[one.place] += overlap(one.window, step.host).length();
  }
  for (PlaceId place = kNoPlace + 1; place < times.size(); ++place) {
    if (times[place] > 0) digest.functions[sources[place].text()] += times[place] / std::ssize(steps);
  }
}

}  // namespace

DeviceStep& DeviceStep::operator+=(const DeviceStep& other) {
  return *this = {compute + other.compute, exposed_comm + other.exposed_comm, exposed_memory + other.exposed_memory,
                  idle + other.idle, comm + other.comm};
}

const Counter* clock_counter(const Profile& profile) {
  const std::vector<Counter>& counters = profile.timeline.counters;
  const auto found = std::ranges::find_if(
      counters, [&](const Counter& one) { return is_core_clock(profile.strings[one.name]) && !one.time.empty(); });
  return found == counters.end() ? nullptr : &*found;
}

double lowest_during(const Counter& counter, Interval window) {
  const size_t first =
      std::max<ptrdiff_t>(std::ranges::upper_bound(counter.time, window.start) - counter.time.begin(), 1) - 1;
  double lowest = counter.value[first];
  for (size_t index = first; index < counter.time.size() && counter.time[index] < window.end; ++index)
    lowest = std::min(lowest, counter.value[index]);
  return lowest;
}

RankDigest rank_digest(const Scope& scope) {
  const Profile& profile = scope.profile();
  RankDigest digest{.calls = rank_calls(scope),
                    .file = profile.file,
                    .start = profile.timeline.extent.start,
                    .worker = profile.worker,
                    .world_size = profile.world_size,
                    .step_time = mean_period(scope.counted_steps())};
  for (const auto& [kind, size] : profile.parallelism.sizes) {
    if (kind == "pipeline") digest.pipeline_size = size;
  }
  for (const Device& device : profile.hardware.devices) digest.rated_mhz = std::max(digest.rated_mhz, device.clock_mhz);
  const std::vector<SpanId> work = scope.device_work();
  add_host_times(scope, digest);
  add_functions(scope, digest);
  add_device_times(scope, digest);
  add_kernels(scope, work, digest);
  if (digest.tokens == 0) add_operator_tokens(scope, digest);
  add_links(scope, digest);
  add_overlap(scope, work, digest);
  add_pipeline_tasks(scope, work, digest);
  return digest;
}

}  // namespace opscope
