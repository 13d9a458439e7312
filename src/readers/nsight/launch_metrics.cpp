#include "readers/nsight/launch_metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "catalog/kernels.h"
#include "readers/gpu/recording.h"

namespace opscope::nsight {
namespace {

class LaunchCounters {
 public:
  LaunchCounters(const MeasuredKernel& kernel, const StringPool& strings) {
    for (const auto& [name, value] : kernel.counters) values_.try_emplace(strings[name], value);
  }

  // The first of "a|b" that was measured.
  std::optional<double> operator[](std::string_view names) const {
    for (const std::string_view name : split(names, '|')) {
      if (const auto found = values_.find(name); found != values_.end() && found->second >= 0) return found->second;
    }
    return std::nullopt;
  }
  int64_t whole(std::string_view names) const {
    const std::optional<double> value = (*this)[names];
    return value && *value < kLongestDuration ? std::llround(*value) : kUnknown;
  }
  const auto& all() const { return values_; }

 private:
  std::map<std::string_view, double> values_;
};

std::optional<double> dram_bytes(const LaunchCounters& counters, std::optional<Nanos> duration) {
  if (const std::optional<double> total = counters["dram__bytes.sum"]) return total;
  const std::optional<double> read = counters["dram__bytes_read.sum|dram__bytes_op_read.sum"],
                              written = counters["dram__bytes_write.sum|dram__bytes_op_write.sum"],
                              rate = counters["dram__bytes.sum.per_second|memory_throughput_bytes_per_second"];
  if (read && written) return *read + *written;
  return rate && duration ? std::optional(std::round(*rate * static_cast<double>(*duration) / 1e9)) : std::nullopt;
}

// From the counts of instructions. Those leave the tensor cores out, so a kernel that may use them has no figure.
void count_flops(const LaunchCounters& counters, MeasuredKernel& kernel, StringPool& strings) {
  const SpanClass known = kernel_class(strings[kernel.name]);
  if (known.uses_matrix_unit.value_or(is_matrix_family(known.family))) return;
  for (const auto& [name, value] : counters.all()) {
    if (contains(name, "_tensor") && !name.starts_with("device__") && value > 0) return;
  }
  double most = 0;
  for (const auto& type : {std::pair('f', "float32"), std::pair('d', "float64"), std::pair('h', "float16")}) {
    const auto count = [&](std::string_view operation) {
      return counters[fmt::format("sm__{0}{1}{2}_pred_on.sum|smsp__{0}{1}{2}_pred_on.sum",
                                  "sass_thread_inst_executed_op_", type.first, operation)];
    };
    const double flops = 2 * count("fma").value_or(0) + count("add").value_or(0) + count("mul").value_or(0);
    // A count of nothing may only mean that the kernel computes in a type that was not counted.
    if (!count("fma") || flops == 0) continue;
    kernel.flops = kernel.flops.value_or(0) + flops;
    if (flops > most) kernel.data_type = strings.intern(type.second);
    most = std::max(most, flops);
  }
}

}  // namespace

MetricUnit metric_unit(std::string_view unit) {
  static constexpr std::pair<std::string_view, int> kTimes[] = {{"ns", 0},      {"nsecond", 0}, {"us", 3},
                                                                {"usecond", 3}, {"µs", 3},      {"ms", 6},
                                                                {"msecond", 6}, {"s", 9},       {"second", 9}};
  for (const auto& [spelling, scale] : kTimes) {
    if (unit == spelling) return {scale, "_ns"};
  }
  if (unit == "%") return {0, "_percent"};
  const std::string lowered = lower(unit);
  std::string_view rest = lowered;
  const size_t prefix = rest.empty() ? rest.npos : std::string_view("kmgt").find(rest.front());
  if (prefix != rest.npos) rest.remove_prefix(1);
  const int scale = prefix == rest.npos ? 0 : 3 * static_cast<int>(prefix + 1);
  if (rest == "byte/s" || rest == "byte/second") return {scale, "_bytes_per_second"};
  if (rest.starts_with("byte")) return {scale, "_bytes"};
  return rest == "hz" ? MetricUnit{scale, "_hz"} : MetricUnit{};
}

std::string metric_name(std::string_view recorded, const MetricUnit& unit) {
  if (contains(recorded, "__")) return lower(recorded);
  std::string name;
  for (const char c : lower(recorded)) {
    const bool is_in_word = is_digit(c) || (c >= 'a' && c <= 'z');
    if (is_in_word || (!name.empty() && name.back() != '_')) name += is_in_word ? c : '_';
  }
  if (name.ends_with('_')) name.pop_back();
  return name.append(unit.suffix);
}

void add_launch(MeasuredLaunch launch, Profile& profile) {
  MeasuredKernel& kernel = launch.kernel;
  const LaunchCounters counters(kernel, profile.strings);
  const std::optional<int64_t> cores =
      gpu::if_known(counters.whole("sms|launch__sm_count|device__attribute_multiprocessor_count"));
  gpu::LaunchShape shape{gpu::sizes_in(launch.grid), gpu::sizes_in(launch.block),
                         counters.whole("registers_per_thread|launch__registers_per_thread"),
                         gpu::known_sum(counters.whole("static_shared_memory_per_block_bytes|"
                                                       "launch__shared_mem_per_block_static"),
                                        counters.whole("dynamic_shared_memory_per_block_bytes|"
                                                       "launch__shared_mem_per_block_dynamic"))};
  // Old files give only the products.
  if (shape.grid[0] == kUnknown) shape.grid[0] = counters.whole("grid_size|launch__grid_size");
  if (shape.block[0] == kUnknown) shape.block[0] = counters.whole("block_size|launch__block_size");
  kernel.launch = shape.details(profile.strings, cores);
  // Counters from different passes can give a little over 100%.
  const auto share = [&](std::string_view names) {
    const std::optional<double> value = counters[names];
    return value ? std::optional(std::min(*value, 100.0)) : std::nullopt;
  };
  kernel.launch.occupancy = share("achieved_occupancy_percent|sm__warps_active.avg.pct_of_peak_sustained_active");
  kernel.compute_throughput = share(
      "compute_sm_throughput_percent|compute_sm_percent|sm_percent|compute_throughput_percent|"
      "sm__throughput.avg.pct_of_peak_sustained_elapsed");
  kernel.memory_throughput = share(
      "memory_throughput_percent|memory_percent|"
      "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed");
  kernel.duration = gpu::if_known(counters.whole("gpu__time_duration.sum|duration_ns"));
  kernel.dram_bytes = dram_bytes(counters, kernel.duration);
  count_flops(counters, kernel, profile.strings);
  profile.measured_kernels.push_back(std::move(kernel));
  if (profile.hardware.devices.empty())
    profile.hardware.devices.push_back(
        {.name = launch.device_name, .architecture = launch.architecture, .cores = cores});
}

}  // namespace opscope::nsight
