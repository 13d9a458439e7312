#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/collectives/digest.h"
#include "analysis/scope/attribution.h"
#include "analysis/scope/device_time.h"
#include "analysis/time/stages.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/weighted_mean.h"
#include "catalog/devices.h"
#include "compat/msprof_analyze/recipes/ascend_spellings.h"
#include "compat/msprof_analyze/recipes/dual_pipe.h"
#include "compat/msprof_analyze/recipes/sources.h"
#include "model/communication_log.h"
#include "views/common/tally.h"

namespace opscope {
namespace {

void add_steps(const Scope& scope, std::vector<Row>& rows) {
  const std::vector<TimedStep>& steps = scope.steps_or_whole();
  std::vector<std::vector<SpanId>> by_step(steps.size());
  for (const SpanId id : scope.device_work()) {
    if (const std::optional<size_t> step = step_at(steps, scope.anchor(id))) by_step[*step].push_back(id);
  }
  for (size_t index = 0; index < steps.size(); ++index) {
    if (scope.profile().lacks_kernels) {
      if (const std::optional<DeviceTime> time = reported_device_time(scope.profile(), steps[index].number))
        rows.push_back({steps[index].number,
                        steps[index].host.length(),
                        time->compute,
                        time->comm,
                        time->exposed_comm,
                        0,
                        0,
                        time->idle,
                        {}});
      continue;
    }
    const DeviceTime time = device_time(scope.timeline(), by_step[index]);
    Nanos memory = 0;
    std::vector<SpanId> kernels;
    WeightedMean delay;
    for (const auto& device : activity_by_device(scope.timeline(), by_step[index]))
      memory += device.second.memory.length();
    for (const SpanId id : by_step[index]) {
      if (scope.spans().kind[id] != SpanKind::kMemory) kernels.push_back(id);
      if (scope.spans().cause[id] != kNoSpan) delay.add(scope.spans().start[id] - scope.anchor(id));
    }
    // The original's free time lies between the first kernel and the last, and leaves copies aside.
    rows.push_back({steps[index].number, steps[index].host.length(), time.compute, time.comm, time.exposed_comm, memory,
                    time.exposed_memory, device_time(scope.timeline(), kernels).idle, delay.value()});
  }
}

// In FLOP/s.
std::optional<double> peak_rate(const Profile& profile, bool is_int8) {
  constexpr double kCubeFlopsPerCycle = 8192;
  if (profile.hardware.devices.empty()) return std::nullopt;
  const Device& device = profile.hardware.devices.front();
  if (const std::optional<DevicePeaks> peaks = peaks_of(device); peaks && !device.vector_cores)
    return peaks->flops_per_second(is_int8 ? "int8" : "float16");
  const Counter* clock = clock_counter(profile);
  const std::optional<double> megahertz = device.clock_mhz ? std::optional<double>(device.clock_mhz)
                                          : clock != nullptr && !clock->value.empty()
                                              ? std::optional(std::ranges::max(clock->value))
                                              : std::nullopt;
  if (!device.cores || !megahertz) return std::nullopt;
  return *device.cores * *megahertz * 1e6 * kCubeFlopsPerCycle * (is_int8 ? 2 : 1);
}

// The ranges on the operator's thread, and on that of the launch, that device work lies in; innermost first.
std::vector<SpanId> ranges_around(const Scope& scope, SpanId work) {
  std::vector<SpanId> ranges;
  for (const SpanId inner : {owner_of(scope.timeline(), work), scope.spans().cause[work]}) {
    for (SpanId id = inner; id != kNoSpan; id = scope.spans().parent[id]) {
      if (scope.spans().role[id] == SpanRole::kUserRange && std::ranges::count(ranges, id) == 0) ranges.push_back(id);
    }
  }
  return ranges;
}

// Nsight Systems records no modules, so users put a range around each and name it after its class.
std::string path_of_class_ranges(const Scope& scope, SpanId work) {
  std::string path;
  for (const SpanId range : ranges_around(scope, work)) {
    const std::string_view name = scope.profile().name_of(range);
    if (name.empty() || name.front() < 'A' || name.front() > 'Z' || name.find_first_of(" :#/") != name.npos) continue;
    path = path.empty() ? std::string(name) : fmt::format("{}/{}", name, path);
  }
  return path;
}

void add_kernel_rows(const Scope& scope, std::vector<Row>& rows) {
  const Profile& profile = scope.profile();
  const StringPool& strings = profile.strings;
  const ModuleMap modules = map_modules(profile);
  const std::array<std::optional<double>, 2> peaks = {peak_rate(profile, false), peak_rate(profile, true)};
  const auto shapes = [&](StringId text) {
    return text == StringId::kEmpty ? "N/A" : '"' + ascend_shapes(strings[text], ";") + '"';
  };
  for (const SpanId id : scope.device_work()) {
    if (scope.spans().kind[id] != SpanKind::kCompute) continue;
    const Details& details = scope.timeline().details_of(id);
    const SpanId owner = owner_of(scope.timeline(), id);
    const std::string path = modules.paths.size() == 1 && profile.hardware.platform != "Ascend"
                                 ? path_of_class_ranges(scope, id)
                                 : modules.paths[owner == kNoSpan ? 0 : modules.of_span[owner]];
    const size_t leaf = path.rfind('/') + 1;
    Row& row = rows.emplace_back(
        Row{profile.name_of(id),
            details.operator_type == StringId::kEmpty ? profile.name_of(id) : strings[details.operator_type],
            strings[details.category],
            shapes(details.input_shapes),
            shapes(details.output_shapes),
            strings[details.input_types],
            strings[details.output_types],
            strings[details.kernel.grid],
            unix_time(scope, scope.spans().start[id]),
            scope.spans().duration[id],
            owner == kNoSpan ? kUnlinked : profile.name_of(owner),
            owner == kNoSpan ? id : owner,
            scope.anchor(id) + scope.timeline().clock_origin.value_or(0),
            path.substr(0, std::max<size_t>(leaf, 1) - 1),
            path.substr(leaf),
            peaks[lower(strings[details.input_types]).starts_with("int8") ? 1 : 0],
            {},
            {},
            {}});
    for (const SpanId range : ranges_around(scope, id)) {
      if (strings[scope.timeline().details_of(range).category] != "mfu_flops") continue;
      const std::string_view name = profile.name_of(range);
      std::ranges::copy(Row{range, parse_double(name.substr(0, name.find('-'))), name.substr(name.find('-') + 1)},
                        row.end() - 3);
      break;
    }
  }
}

// For each range of the user's, from the first to the last of its launches and of their work.
struct RangeReach {
  std::optional<Interval> launches;
  std::optional<Interval> device;
};

std::map<SpanId, RangeReach> reach_of_ranges(const Scope& scope) {
  const Spans& spans = scope.spans();
  std::map<SpanId, RangeReach> reach;
  for (const SpanId id : spans.all()) {
    if (spans.role[id] == SpanRole::kUserRange && scope.timeline().track_of(id).kind == TrackKind::kThread &&
        scope.contains(id))
      reach[id];
  }
  std::vector<SpanId> own_tasks;
  const auto widen = [](std::optional<Interval>& window, Interval by) { window = hull(window.value_or(by), by); };
  for (const SpanId id : spans.all()) {
    if (!scope.timeline().track_of(id).device || spans.cause[id] == kNoSpan) continue;
    for (const SpanId range : ranges_around(scope, id)) {
      if (!reach.contains(range)) continue;
      widen(reach[range].launches, spans.interval(spans.cause[id]));
      widen(reach[range].device, spans.interval(id));
    }
    if (reach.contains(spans.cause[id]) && !is_device_work(spans.kind[id])) own_tasks.push_back(id);
  }
  // A range that was opened on a stream has a task there, which is its time on the device.
  for (const SpanId id : own_tasks) reach[spans.cause[id]].device = spans.interval(id);
  return reach;
}

// Marks named "x_start" and "x_stop" on one thread make a range "x".
void add_marked_ranges(const Scope& scope, std::vector<Row>& rows) {
  const Spans& spans = scope.spans();
  std::map<SpanId, Nanos> asked, reached;  // When the framework asked for each mark, and when the device came to it.
  for (const Flow& flow : scope.timeline().flows) {
    if (spans.kind[flow.to] == SpanKind::kInstant) asked[flow.to] = spans.start[flow.from];
  }
  for (const SpanId id : spans.all()) {
    if (spans.cause[id] != kNoSpan && spans.kind[spans.cause[id]] == SpanKind::kInstant)
      reached[spans.cause[id]] = spans.start[id];
  }
  std::map<std::pair<TrackId, std::string_view>, std::vector<SpanId>> open;
  for (const SpanId id : spans.all()) {
    if (spans.kind[id] != SpanKind::kInstant || scope.timeline().track_of(id).kind != TrackKind::kThread) continue;
    const std::string_view name = scope.profile().name_of(id), stem = name.substr(0, name.rfind('_'));
    if (name.ends_with("_start")) open[{spans.track[id], stem}].push_back(id);
    if (!name.ends_with("_stop") || open[{spans.track[id], stem}].empty()) continue;
    const SpanId first = open[{spans.track[id], stem}].back();
    open[{spans.track[id], stem}].pop_back();
    const auto between = [&](const std::map<SpanId, Nanos>& times) {
      return times.contains(first) && times.contains(id) ? times.at(id) - times.at(first) : 0;
    };
    if (scope.contains(first))
      rows.push_back({step_number_of(scope, first), stem, spans.start[first], between(asked),
                      spans.start[id] - spans.start[first], between(reached)});
  }
}

void add_ranges(const Scope& scope, std::vector<Row>& rows) {
  const Profile& profile = scope.profile();
  for (const auto& [id, reach] : reach_of_ranges(scope)) {
    const std::string_view category = profile.strings[scope.timeline().details_of(id).category];
    if (category == "mfu_flops") continue;
    // CANN itself times an mstx range; the framework times its own.
    const bool is_of_runtime = profile.hardware.platform == "Ascend" && category != "cpu_op";
    const Nanos length = scope.spans().duration[id];
    rows.push_back({step_number_of(scope, id), profile.name_of(id), scope.spans().start[id], is_of_runtime ? 0 : length,
                    is_of_runtime ? length : reach.launches.value_or(Interval()).length(),
                    reach.device.value_or(Interval()).length()});
  }
  add_marked_ranges(scope, rows);
}

void add_pipeline(const Scope& scope, std::vector<Row>& rows) {
  const Profile& profile = scope.profile();
  std::map<std::optional<int64_t>, std::vector<Row>> by_step;
  for (const auto& [id, reach] : reach_of_ranges(scope)) {
    const std::string name = lower(profile.name_of(id));
    const bool is_forward = contains(name, "forward") && !contains(name, "backward");
    if (!reach.device || !(is_forward || contains(name, "backward") || contains(name, "weightgradstore_pop"))) continue;
    by_step[step_number_of(scope, id)].push_back({is_forward ? "FP" : "BP", unix_time(scope, reach.device->start),
                                                  unix_time(scope, reach.device->end), is_forward ? 0 : 1});
  }
  // Without such ranges, the stages that the framework marks will do.
  for (const PipelineTask& task : by_step.empty() ? rank_digest(scope).tasks : std::vector<PipelineTask>()) {
    const bool is_forward = task.stage == Stage::kForward;
    if (is_forward || task.stage == Stage::kBackward)
      rows.push_back({is_forward ? "FP" : "BP", unix_time(scope, task.window.start), unix_time(scope, task.window.end),
                      is_forward ? 0 : 1});
  }
  const std::vector<ScheduledTask> schedule = dual_pipe_tasks(profile);
  for (auto& step : by_step) {
    for (size_t index = 0; index < step.second.size(); ++index) {
      Row& row = rows.emplace_back(std::move(step.second[index]));
      if (step.second.size() == schedule.size()) row = {schedule[index].label, row[1], row[2], schedule[index].phase};
    }
  }
}

}  // namespace

RowSource step_source() {
  return {"steps", "step time compute comm exposed memory exposed_memory free launch_delay", add_steps};
}

RowSource kernel_source() {
  return {"kernels",
          "name type core shapes output_shapes types output_types grid start duration op op_id launch parent_module "
          "module peak "
          "flops_id flops flops_name",
          add_kernel_rows};
}

RowSource runtime_source() {
  return {"runtime_calls", "name duration", [](const Scope& scope, std::vector<Row>& rows) {
            const bool is_cann = scope.profile().hardware.platform == "Ascend";
            for (const SpanId id : scope.spans().all()) {
              if (scope.spans().kind[id] != SpanKind::kRuntime || !scope.contains(id)) continue;
              // CANN's own calls are named "level@call"; the others are the framework's.
              const std::string_view name = scope.profile().name_of(id);
              if (!is_cann || (contains(name, "@") && !contains(name, "queue@")))
                rows.push_back({name.substr(name.find('@') + 1), scope.spans().duration[id]});
            }
          }};
}

RowSource range_source() { return {"ranges", "step name start host runtime device", add_ranges}; }

RowSource frequency_source() {
  return {"frequencies", "megahertz", [](const Scope& scope, std::vector<Row>& rows) {
            const Counter* clock = clock_counter(scope.profile());
            if (clock == nullptr) return;
            for (const double value : std::set(clock->value.begin(), clock->value.end()))
              rows.push_back({std::llround(value)});
          }};
}

RowSource pipeline_source() { return {"pipeline", "name startNs endNs type", add_pipeline}; }

}  // namespace opscope
