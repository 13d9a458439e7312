#include "readers/rocprof/records.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace opscope::rocprof {
namespace {

constexpr std::pair<Facet, std::string_view> kRocprofHints[] = {
    {Facet::kDeviceWork, "run `rocprofv3 --kernel-trace --memory-copy-trace`"},
    {Facet::kRuntimeCalls, "add --hip-trace to rocprofv3"},
    {Facet::kOperators,
     "add --hip-trace --marker-trace to rocprofv3, and run PyTorch inside "
     "`with torch.autograd.profiler.emit_nvtx():`"},
    {Facet::kShapes, "pass record_shapes=True to torch.autograd.profiler.emit_nvtx"},
    {Facet::kCollectives, "profile a job that uses RCCL, with --rccl-trace"},
    {Facet::kMeasuredKernels, "name counters with `rocprofv3 --pmc`"},
};

constexpr Problem kUntimedCounters{"trace.counters_without_times",
                                   "The counter file has no times. Record with --kernel-trace too."};

int64_t stream_or_queue(const Activity& work) { return work.stream != kUnknown ? work.stream : work.queue; }

}  // namespace

const gpu::Profiler kRocprofv3{"rocprof", "rocprofv3", "ROCm", kRocprofHints};

void Agents::add_gpu(int64_t id, std::optional<int64_t> number, const Json& properties) {
  const std::string &product = properties["product_name"].text, &target = properties["name"].text;
  // As HIP gives it: gfx942 is 9.4.
  const int64_t version = properties["gfx_target_version"].integer().value_or(0);
  devices_.push_back({.id = number >= 0 ? *number : std::ssize(devices_),
                      .name = product.empty() ? target : product,
                      .architecture = version > 0 ? fmt::format("{}.{}", version / 10000, version / 100 % 100) : target,
                      .cores = properties["cu_count"].integer(),
                      .clock_mhz = properties["max_engine_clk_fcompute"].integer()});
  numbers_[id] = devices_.back().id;
}

int64_t Agents::device_of(int64_t agent) const {
  const auto found = numbers_.find(agent);
  return found != numbers_.end() ? found->second : agent;
}

int64_t Agents::device_of_copy(int64_t source, int64_t destination, std::string_view direction) const {
  const bool is_from_gpu = numbers_.contains(source) ? device_of(source) >= 0 : !contains(direction, "HOST_TO_");
  return device_of(is_from_gpu && source != kUnknown ? source : destination);
}

SpanId add_kernel(gpu::Recording& process, const Agents& agents, StringId name, const Activity& kernel) {
  const int64_t device = agents.device_of(kernel.agent);
  return process.add_launched(process.stream(device, stream_or_queue(kernel)), name, SpanKind::kCompute, kernel.time,
                              process.kernel_details(kernel.shape.with_grid_in_blocks(), device), kernel.correlation);
}

void add_copy(gpu::Recording& process, const Agents& agents, StringId name, const Activity& copy) {
  const int64_t device = agents.device_of_copy(copy.agent, copy.destination, process.profile.strings[name]);
  process.add_launched(process.stream(device, stream_or_queue(copy)), name, SpanKind::kMemory, copy.time,
                       process.copy_details(copy.bytes), copy.correlation);
}

// A range from roctxRangeStart has no thread.
void add_marker(gpu::Recording& process, const gpu::RangeText& text, const Activity& marker) {
  process.add_range(process.thread(marker.thread, marker.thread == 0 ? TrackKind::kAsync : TrackKind::kThread),
                    process.range_of(text), marker.time);
}

bool is_marker_category(std::string_view category) {
  return contains(category, "MARKER") || contains(category, "marker");
}

void add_counter_value(gpu::CounterValues& values, std::string_view name, double value) {
  const auto found = std::find_if(values.rbegin(), values.rend(), [&](const auto& one) { return one.first == name; });
  (found != values.rend() ? *found : values.emplace_back(name, 0)).second += value;
}

gpu::CounterValues& CountedKernels::of(StringId name, const Activity& kernel) {
  return by_dispatch_.try_emplace(kernel.dispatch, Counted{name, kernel}).first->second.values;
}

void CountedKernels::attach(gpu::Recording& process, SpanId span, int64_t dispatch) {
  has_trace_ = true;
  if (const auto counted = by_dispatch_.extract(dispatch)) process.add_counters(span, counted.mapped().values);
}

void CountedKernels::finish(gpu::Recording& process, const Agents& agents) {
  if (has_trace_) return;
  StringPool& strings = process.profile.strings;
  for (const auto& [dispatch, counted] : by_dispatch_) {
    if (counted.kernel.time.start != kUnknown) {
      process.add_counters(add_kernel(process, agents, counted.name, counted.kernel), counted.values);
      continue;
    }
    MeasuredKernel measured{.name = counted.name,
                            .launch = counted.kernel.shape.with_grid_in_blocks().details(strings, std::nullopt)};
    for (const auto& [name, value] : counted.values) measured.counters.emplace_back(strings.intern(name), value);
    process.profile.measured_kernels.push_back(std::move(measured));
    process.profile.warnings.report(kUntimedCounters);
  }
}

}  // namespace opscope::rocprof
