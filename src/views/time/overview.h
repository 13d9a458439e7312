#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/scope/device_time.h"
#include "analysis/scope/scope.h"
#include "report/report.h"

namespace opscope {

// What one profile is, and its headline figures.
struct Overview {
  int64_t rank = 0;
  int64_t capture = 0;
  std::string file;
  std::string format;
  std::string framework;
  std::string platform;
  std::optional<int64_t> world_size;
  std::vector<std::string> devices;  // A name for each that did work.
  size_t spans = 0;
  int64_t steps = 0;
  std::optional<Nanos> step_time;
  std::optional<DeviceTime> device;  // Null without a timeline.
  bool device_is_reported = false;   // It is the profiler's own sum, which counts neither events nor copies.
  int64_t tensors = 0;
  int64_t non_finite_tensors = 0;
  std::optional<Nanos> merged_device_time;
  std::vector<Fact> holdings;
  std::optional<int64_t>
      measured_kernels;  // Without a timeline: the launches that have a length, and the sum of those.
  std::optional<Nanos> measured_kernel_time;
};

Overview overview_of(const Scope& scope);
Table overview_table(const std::vector<Overview>& overviews);
// What was read: source, devices and ranks.
std::vector<Fact> overview_facts(const std::vector<Overview>& overviews);
bool has_timeline(const std::vector<Overview>& overviews);

}  // namespace opscope
