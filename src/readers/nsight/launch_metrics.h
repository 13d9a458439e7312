#pragma once

#include <map>
#include <string>

#include "model/profile.h"

namespace opscope::nsight {

// How to bring a value to its base unit: nanoseconds, bytes, hertz.
struct MetricUnit {
  int scale = 0;            // As a power of ten.
  std::string_view suffix;  // For the metric's name: "_ns", "_percent".
};
MetricUnit metric_unit(std::string_view unit);

// A raw name such as "dram__bytes.sum" stays. "DRAM Throughput" becomes "dram_throughput_percent".
std::string metric_name(std::string_view recorded, const MetricUnit& unit);

// What Nsight Compute says of one launch.
struct MeasuredLaunch {
  MeasuredKernel kernel;
  std::string grid;
  std::string block;
  std::string architecture;
  std::string device_name;
};

// Works the launch's main figures out from its counters, and adds it and its device to the profile.
void add_launch(MeasuredLaunch launch, Profile& profile);

}  // namespace opscope::nsight
