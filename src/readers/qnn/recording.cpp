#include "readers/qnn/recording.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "base/text.h"

namespace opscope::qnn {
namespace {

// Each cycle goes to the running matrix operator, else to the vector operator on the lowest thread, else to what the
// main thread does.
void assign_dominant_path(std::vector<Work>& work, OperatorCalls& costs) {
  using Claim = std::tuple<int, int64_t, size_t>;
  std::vector<std::pair<int64_t, size_t>> edges;
  for (size_t index = 0; index < work.size(); ++index) {
    work[index].cost.dominant = 0;
    if (work[index].cost.work() > 0)
      edges.insert(edges.end(), {{work[index].start, index}, {work[index].start + work[index].cost.work(), index}});
  }
  if (edges.empty()) return;
  std::ranges::sort(edges);
  std::set<Claim> running;
  int64_t now = 0, busy = 0;
  for (const auto& [time, index] : edges) {
    if (!running.empty()) {
      *work[std::get<2>(*running.begin())].cost.dominant += time - now;
      busy += time - now;
    }
    now = time;
    const Work& one = work[index];
    const Claim claim{one.cost.uses_matrix_unit ? 0 : one.uses_vector_unit ? 1 : 2, one.thread, index};
    if (running.erase(claim) == 0) running.insert(claim);
  }
  costs.elapsed = edges.back().first - edges.front().first;
  costs.busy = busy;
}

// An operator takes no time on the host, and its pieces interleave with others', so it is a mark where it begins.
void add_work_spans(std::vector<Work>& work, Profile& profile, TimelineBuilder& builder) {
  StringPool& strings = profile.strings;
  std::ranges::stable_sort(work, {}, &Work::start);
  const TrackId marks = builder.track(TrackKind::kThread, strings.intern("Graph"), strings.intern("Operators"));
  absl::flat_hash_map<std::pair<int64_t, StringId>, size_t> keys;
  int64_t last_mark = -1;
  for (Work& one : work) {
    OperatorCall& cost = one.cost;
    const auto key = keys.try_emplace({one.step, cost.op}, keys.size());
    if (key.second) {
      last_mark = std::max(one.start, last_mark + 1);
      const DetailsId type = builder.add_details({.operator_type = cost.op_type});
      builder.ties().add(TieKind::kLaunch, TieEnd::kCause, key.first->second,
                         builder.add_span({marks, cost.op, SpanKind::kOperator, last_mark, 0, type}));
    }
    const TrackId unit =
        builder.track(TrackKind::kStream, strings.intern(fmt::format("Core {}", one.core)), cost.unit, one.core);
    Details details{.category = cost.op_type, .arguments = one.arguments};
    if (one.is_whole_graph) details.operator_type = strings.intern(family_name(Family::kGraph));
    if (one.thread != 0) details.kernel.uses_tensor_cores = cost.uses_matrix_unit;
    cost.span = builder.add_span({unit, cost.kernel, one.moves_data ? SpanKind::kMemory : SpanKind::kCompute, one.start,
                                  cost.work(), builder.add_details(details)});
    builder.ties().add(TieKind::kLaunch, TieEnd::kEffect, key.first->second, cost.span);
  }
}

CostRole role_of_kernel(std::string_view kernel, std::string_view type) {
  static constexpr auto kRoles = std::to_array<std::pair<std::string_view, CostRole>>({
      {"DramToTcm", CostRole::kSpill},
      {"TcmToDram", CostRole::kSpill},
      {"Spill", CostRole::kSpill},
      {"@Fill", CostRole::kSpill},
      {"DmaCheckpointWait", CostRole::kTransferWait},
      {"ForceFormat", CostRole::kConversion},
      {"InputSlice", CostRole::kConversion},
      {"OutputSlice", CostRole::kConversion},
      {"TransposeConv", CostRole::kCompute},
      {"ConvTranspose", CostRole::kCompute},
      {"Transpose", CostRole::kConversion},
      {"Convert", CostRole::kConversion},
      {"Quantize", CostRole::kConversion},
      {"Dequantize", CostRole::kConversion},
      {"Cast", CostRole::kConversion},
  });
  // A log has only the node's name, which by default ends in its type.
  for (const std::string_view name : {kernel.substr(kernel.rfind('/') + 1), type}) {
    for (const auto& [part, role] : kRoles) {
      if (contains(name, part)) return role;
    }
  }
  return CostRole::kCompute;
}

void assign_roles(std::vector<OperatorCall>& costs, const StringPool& strings) {
  absl::flat_hash_map<std::pair<StringId, StringId>, CostRole> known;
  for (OperatorCall& cost : costs) {
    const auto found = known.try_emplace({cost.kernel, cost.op_type});
    if (found.second) found.first->second = role_of_kernel(strings[cost.kernel], strings[cost.op_type]);
    cost.role = cost.uses_matrix_unit ? CostRole::kCompute : found.first->second;
  }
}

bool is_inference(const TimedPhase& phase, const StringPool& strings) {
  return strings[phase.name] == "Inference" || strings[phase.name] == "Graph Execute";
}

// The clock moves from one inference to the next, so only that of the traced one will do.
void take_phases(Recording& recording, Profile& profile, TimelineBuilder& builder) {
  StringPool& strings = profile.strings;
  const bool is_alone = recording.work.empty();
  std::ranges::stable_sort(recording.timed_phases, {}, [](const TimedPhase& phase) { return phase.ticks.start; });
  const DetailsId whole_graph = builder.add_details({.operator_type = strings.intern(family_name(Family::kGraph))});
  int64_t step = 0;
  for (const TimedPhase& phase : recording.timed_phases) {
    const Interval time = phase.nanos();
    const double microseconds = static_cast<double>(phase.ticks.length()) / 19.2;
    recording.costs.phases.push_back({step, phase.name, microseconds, phase.cycles.length()});
    if (is_alone)
      builder.add_span({builder.track(TrackKind::kThread, strings.intern("Runtime"), strings.intern("Phases")),
                        phase.name, SpanKind::kAnnotation, time.start, time.length()});
    if (!is_inference(phase, strings)) continue;
    if (is_alone) {
      builder.add_step(step, time);
      builder.add_span({builder.track(TrackKind::kStream, strings.intern("Core 0"), strings.intern("Graph"), 0),
                        phase.name, SpanKind::kCompute, time.start, time.length(), whole_graph});
    } else if (recording.first_cycle && phase.cycles.contains(*recording.first_cycle) && microseconds > 0) {
      profile.clock_mhz = static_cast<double>(phase.cycles.length()) / microseconds;
    }
    ++step;
  }
}

}  // namespace

std::string thread_label(int64_t core, int64_t thread) {
  const std::string label = thread == kMainThread
                                ? "Main (HMX, DMA)"
                                : fmt::format("{} {}", thread >= kFirstVectorThread ? "HVX" : "Thread", thread);
  return core == 0 ? label : fmt::format("{} of core {}", label, core);
}

uint64_t parse_op_id(std::string_view text) {
  if (text.starts_with("0x")) text.remove_prefix(2);
  uint64_t id = 0;
  std::from_chars(text.data(), text.data() + text.size(), id, 16);
  return id;
}

void build_profile(Recording recording, Profile& profile, TimelineBuilder& builder) {
  OperatorCalls& costs = recording.costs;
  if (recording.has_starts) assign_dominant_path(recording.work, costs);
  take_phases(recording, profile, builder);
  add_work_spans(recording.work, profile, builder);
  for (const Step& step : recording.steps) builder.add_step(*step.number, step.window);
  builder.finish();
  cover_steps(profile.timeline);
  for (const Work& one : recording.work) {
    costs.calls.push_back(one.cost);
    costs.calls.back().span = builder.final_span(one.cost.span);
  }
  assign_roles(costs.calls, profile.strings);
  assign_roles(costs.stated_kernels, profile.strings);
  profile.counts_cycles = costs.in_cycles && !recording.work.empty();
  profile.operator_calls = std::make_shared<OperatorCalls>(std::move(costs));
}

}  // namespace opscope::qnn
