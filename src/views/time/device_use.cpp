#include "views/time/device_use.h"

#include <fmt/core.h>

#include <map>

#include "base/units.h"
#include "base/weighted_mean.h"
#include "views/common/table_edits.h"

namespace opscope {
namespace {

// Kernels that run together share the SMs, so their blocks add up, but never to more than the whole device.
std::optional<double> filled_time(const Timeline& timeline, const std::vector<SpanId>& kernels,
                                  const IntervalSet& steps) {
  std::vector<std::pair<Nanos, double>> changes;
  for (const SpanId id : kernels) {
    const std::optional<double> blocks = timeline.details_of(id).kernel.blocks_per_sm;
    if (!blocks) continue;
    changes.emplace_back(timeline.spans.start[id], std::min(*blocks, 1.0));
    changes.emplace_back(timeline.spans.end(id), -std::min(*blocks, 1.0));
  }
  if (changes.empty()) return std::nullopt;
  std::ranges::stable_sort(changes, {}, &std::pair<Nanos, double>::first);
  double filled = 0, blocks = 0;
  for (size_t at = 0; at + 1 < changes.size(); ++at) {
    blocks += changes[at].second;
    const Nanos length = steps.clipped({changes[at].first, changes[at + 1].first}).length();
    filled += std::clamp(blocks, 0.0, 1.0) * static_cast<double>(length);
  }
  return filled;
}

std::map<int64_t, std::vector<SpanId>> kernels_by_device(const Timeline& timeline) {
  std::map<int64_t, std::vector<SpanId>> devices;
  for (const Track& track : timeline.tracks) {
    if (track.kind != TrackKind::kStream) continue;
    std::vector<SpanId>& kernels = devices[track.device.value_or(0)];
    for (const SpanId id : track.spans) {
      const SpanKind kind = timeline.spans.kind[id];
      if (kind == SpanKind::kCompute || kind == SpanKind::kCommunication) kernels.push_back(id);
    }
  }
  return devices;
}

Device described(const Hardware& hardware, int64_t id) {
  const auto found = std::ranges::find(hardware.devices, id, &Device::id);
  return found != hardware.devices.end() ? *found : Device{.id = id};
}

std::vector<DeviceUse> measure_use(const Scope& scope) {
  const Profile& profile = scope.profile();
  if (profile.lacks_kernels) return {};
  const std::vector<TimedStep>& steps = scope.steps_or_whole();
  const IntervalSet step_time = periods_of(steps);
  std::vector<DeviceUse> devices;
  for (const auto& [device, kernels] : kernels_by_device(scope.timeline())) {
    DeviceUse use{profile.rank, profile.capture, described(profile.hardware, device), step_time.length()};
    std::vector<Interval> running;
    running.reserve(kernels.size());
    for (const SpanId id : kernels) {
      running.push_back(scope.spans().interval(id));
      if (!step_at(steps, scope.anchor(id))) continue;
      const Nanos duration = scope.spans().duration[id];
      use.kernel_time += duration;
      if (scope.spans().kind[id] == SpanKind::kCompute) use.compute_time += duration;
      if (const std::optional<bool> uses = profile.uses_matrix_unit(id)) {
        use.tensor_core_time = use.tensor_core_time.value_or(0) + (*uses ? duration : 0);
      }
      use.occupancy.add(scope.timeline().details_of(id).kernel.occupancy, static_cast<double>(duration));
    }
    use.busy = IntervalSet(std::move(running)).intersected(step_time).length();
    use.filled = filled_time(scope.timeline(), kernels, step_time);
    devices.push_back(std::move(use));
  }
  return devices;
}

}  // namespace

std::vector<DeviceUse> device_use(const Scope& scope) {
  return scope.shared_if_whole([&] { return measure_use(scope); });
}

Table device_use_table(const std::vector<DeviceUse>& devices) {
  Table table{.name = "device_use",
              .title = "Devices",
              .columns = {{"rank", Unit::kId, "Rank"},
                          {"capture", Unit::kId, "Capture"},
                          {"device", Unit::kId, "Device"},
                          {"name", Unit::kText, "Name"},
                          {"utilization", Unit::kPercent, "Utilisation"},
                          {"sm_efficiency", Unit::kPercent, "SM efficiency"},
                          {"occupancy", Unit::kPercent, "Occupancy"},
                          {"tensor_core_share", Unit::kPercent, "Tensor cores"},
                          {"memory_bytes", Unit::kBytes, "Memory", kOptional},
                          {"architecture", Unit::kText, "Architecture", kOptional},
                          {"cores", Unit::kCount, "Cores", kOptional}},
              .text_rows = devices.empty() ? 0U : 8U};
  for (const DeviceUse& use : devices) {
    table.add_row({use.rank, use.capture, use.device.id, text_or_null(use.device.name),
                   percent_of(use.busy, use.step_time), use.filled ? percent_of(*use.filled, use.step_time) : Value(),
                   use.occupancy.value(),
                   use.tensor_core_time ? percent_of(*use.tensor_core_time, use.kernel_time) : Value(),
                   use.device.memory_bytes, text_or_null(use.device.architecture), use.device.cores});
  }
  hide_idle_columns(table, {"capture"});
  return table;
}

Fact device_use_fact(const std::vector<DeviceUse>& devices) {
  WeightedMean busy, filled, occupancy, tensor_cores, of_compute;
  for (const DeviceUse& use : devices) {
    const auto step_time = static_cast<double>(use.step_time);
    busy.merge({100 * static_cast<double>(use.busy), step_time});
    if (use.filled) filled.merge({100 * *use.filled, step_time});
    occupancy.merge(use.occupancy);
    if (!use.tensor_core_time) continue;
    of_compute.merge({100 * static_cast<double>(*use.tensor_core_time), static_cast<double>(use.compute_time)});
    tensor_cores.merge({100 * static_cast<double>(*use.tensor_core_time), static_cast<double>(use.kernel_time)});
  }
  if (!busy.value()) return {"Device use", "unknown, because the steps take no time"};
  std::string text = fmt::format("kernels run {} of the time", human_percent(*busy.value()));
  if (filled.value()) text += fmt::format("; SM efficiency {}", human_percent(*filled.value()));
  if (occupancy.value()) text += fmt::format("; occupancy {}", human_percent(*occupancy.value()));
  if (tensor_cores.value()) text += fmt::format("; tensor cores {}", human_percent(*tensor_cores.value()));
  if (of_compute.value() > tensor_cores.value())
    text += fmt::format(" ({} without communication)", human_percent(*of_compute.value()));
  return {"Device use", text};
}

}  // namespace opscope
