#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace opscope {

// The part of the device table for chips made of Tensix cores, whose peak depends on the cores and fidelity in use.
struct TensixChip {
  std::string_view name;
  int64_t worker_cores = 0;
  double dram_gigabytes_per_second = 0;
  std::array<double, 3> core_teraflops{};  // At LoFi, HiFi2 and HiFi4.
  int64_t dram_readers = 0;                // The cores of a DRAM-sharded matmul.
  std::span<const std::string_view> grid;  // A letter for each place: Worker, DRAM, Ethernet, PCIe, ARC; or '.'.

  std::optional<double> core_flops_per_second(std::string_view fidelity) const;
};

// A fidelity is a number of passes of a multiplication, and each pass takes in more bits of the inputs.
enum Fidelity : uint8_t { kLoFi, kHiFi2, kHiFi3, kHiFi4 };
inline constexpr std::array<std::string_view, 4> kFidelityNames = {"LoFi", "HiFi2", "HiFi3", "HiFi4"};
std::optional<Fidelity> fidelity_named(std::string_view name);

// An element type of TT-NN. One that is not in the table keeps its name, and has no bits.
struct TensixType {
  std::string_view name;
  std::string_view short_name;
  std::optional<int> mantissa_bits;
};
TensixType tensix_type(std::string_view name);

// Null for an unknown name.
const TensixChip* tensix_chip(std::string_view name);
std::vector<std::string_view> tensix_chip_names();

}  // namespace opscope
