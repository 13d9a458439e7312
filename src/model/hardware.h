#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catalog/devices.h"
#include "model/columns.h"

namespace opscope {

struct Hardware {
  std::string platform;         // "CUDA", "ROCm", "MTIA"; empty without an accelerator or where unknown.
  std::vector<Device> devices;  // All that were visible, used or not.
  // Over the capture, in percent. The process's is its CPU time over wall time, so 100 is one busy core.
  std::optional<double> process_cpu_utilization;
  std::optional<double> system_cpu_utilization;
};
template <>
inline constexpr auto kColumns<Device> = std::tuple{
    ColumnOf<&Device::id, Measure::kId>{"device"},
    ColumnOf<&Device::name>{"name"},
    ColumnOf<&Device::architecture>{"architecture"},
    ColumnOf<&Device::memory_bytes, Measure::kBytes>{"memory_bytes"},
    ColumnOf<&Device::cores>{"cores"},
    ColumnOf<&Device::vector_cores>{"vector_cores"},
    ColumnOf<&Device::clock_mhz>{"clock_mhz"},
    ColumnOf<&Device::flops_per_second>{},
    ColumnOf<&Device::bytes_per_second>{},
};

}  // namespace opscope
