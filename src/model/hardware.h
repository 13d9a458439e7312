#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace opscope {

struct Device {
  int64_t id = 0;
  std::string name;
  std::string architecture;  // A compute capability such as "9.0", or a vendor's own word.
  std::optional<int64_t> memory_bytes;
  std::optional<int64_t> cores;         // Streaming multiprocessors, compute units or the like.
  std::optional<int64_t> vector_cores;  // Where those are apart from the matrix cores.
  std::optional<int64_t> clock_mhz;     // Rated.
};

struct Hardware {
  std::string platform;         // "CUDA", "ROCm", "MTIA"; empty without an accelerator or where unknown.
  std::vector<Device> devices;  // All that were visible, used or not.
  // Over the capture, in percent. The process's is its CPU time over wall time, so 100 is one busy core.
  std::optional<double> process_cpu_utilization;
  std::optional<double> system_cpu_utilization;
};

}  // namespace opscope
