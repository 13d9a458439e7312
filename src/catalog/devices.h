#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace opscope {

// A device as a profile describes it.
struct Device {
  int64_t id = 0;
  std::string name;
  std::string architecture;  // A compute capability such as "9.0", or a vendor's own word.
  std::optional<int64_t> memory_bytes;
  std::optional<int64_t> cores;         // Streaming multiprocessors, compute units or the like.
  std::optional<int64_t> vector_cores;  // Where those are apart from the matrix cores.
  std::optional<int64_t> clock_mhz;     // Rated.
  // Peaks that the profile states. They serve for a device that is not in the table.
  std::optional<double> flops_per_second;
  std::optional<double> bytes_per_second;
};

// The types that devices have a peak for.
inline constexpr std::array<std::string_view, 8> kRatedTypes = {"float64",  "float32", "tf32", "float16",
                                                                "bfloat16", "float8",  "int8", "float4"};

// A device's rated peaks: dense, without structured sparsity, on its fastest unit for each type.
struct DevicePeaks {
  std::string name;
  std::optional<double> bytes_per_second;
  // By one of kRatedTypes, or by fidelity on a Tenstorrent chip. A type is absent if its rate has no source.
  std::map<std::string, double, std::less<>> rates;

  std::optional<double> flops_per_second(std::string_view type) const;
};

// Scaled down for a slice or a partition of a device. Nothing for a device whose peaks are not known.
std::optional<DevicePeaks> peaks_of(const Device& device);

// By the table's own name in any case, or by one that a profile may give. A bare "H100" is its SXM form. Throws Error,
// which lists the names.
DevicePeaks peaks_named(std::string_view name);
std::vector<std::string_view> device_names();

}  // namespace opscope
