#include "catalog/devices.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "catalog/tensix.h"

namespace opscope {
namespace {

// Zero stands for a figure that is not needed, or has no source.
struct DeviceRow {
  std::string_view name;
  std::string_view words;  // That the recorded name must have.
  int64_t cores;           // Of a whole device that can be divided.
  int64_t gigabytes;       // Of memory. It tells apart rows with the same words, which go from most to least.
  double gigabytes_per_second;
  std::array<double, kRatedTypes.size()> teraflops;
};

// The first row that fits decides. docs/reference/roofline.md gives the source of each figure.
// clang-format off
constexpr DeviceRow kDeviceRows[] = {
    //                                                fp64    fp32    tf32    fp16    bf16    fp8     int8    fp4
    {"V100-PCIe",      "v100 pcie", 0,   0,   900,  {7,      14,     0,      112,    0,      0,      0,      0}},
    {"V100-SXM",       "v100",      0,   0,   900,  {7.8,    15.7,   0,      125,    0,      0,      0,      0}},
    {"T4",             "t4",        0,   0,   300,  {0,      8.1,    0,      65,     0,      0,      130,    0}},
    {"A10",            "a10",       0,   0,   600,  {0,      31.2,   62.5,   125,    125,    0,      250,    0}},
    {"A10G",           "a10g",      0,   0,   600,  {0,      35,     35,     70,     70,     0,      0,      0}},
    {"A40",            "a40",       0,   0,   696,  {0,      37.4,   74.8,   149.7,  149.7,  0,      299.3,  0}},
    {"A100-PCIe-80GB", "a100 pcie", 108, 80,  1940, {19.5,   19.5,   156,    312,    312,    0,      624,    0}},
    {"A100-SXM-80GB",  "a100",      108, 80,  2039, {19.5,   19.5,   156,    312,    312,    0,      624,    0}},
    {"A100-40GB",      "a100",      108, 40,  1555, {19.5,   19.5,   156,    312,    312,    0,      624,    0}},
    {"A800-PCIe-80GB", "a800 pcie", 108, 80,  1935, {19.5,   19.5,   156,    312,    312,    0,      624,    0}},
    {"A800-SXM-80GB",  "a800",      108, 80,  2039, {19.5,   19.5,   156,    312,    312,    0,      624,    0}},
    {"A800-40GB",      "a800",      108, 40,  1555, {19.5,   19.5,   156,    312,    312,    0,      624,    0}},
    {"L4",             "l4",        0,   0,   300,  {0,      30.3,   60,     121,    121,    242,    242,    0}},
    {"L40",            "l40",       0,   0,   864,  {0,      90.5,   90.5,   181,    181,    362,    362,    0}},
    {"L40S",           "l40s",      0,   0,   864,  {0,      91.6,   183,    362,    362,    733,    733,    0}},
    {"RTX-3090",       "rtx 3090",  0,   0,   936,  {0,      35.6,   35.6,   71,     71,     0,      284,    0}},
    {"RTX-4090",       "rtx 4090",  0,   0,   1008, {0,      82.6,   82.6,   165,    165,    0,      660.6,  0}},
    {"RTX-5090",       "rtx 5090",  0,   0,   1792, {0,      105,    105,    210,    210,    419,    838,    0}},
    {"H100-PCIe",      "h100 pcie", 114, 80,  2000, {51,     51.2,   378,    756,    756,    1513,   1513,   0}},
    {"H100-SXM",       "h100 hbm3", 132, 80,  3350, {67,     66.9,   494.7,  989.4,  989.4,  1979,   1979,   0}},
    {"H800-PCIe",      "h800 pcie", 114, 80,  2000, {0,      51.2,   378,    756,    756,    1513,   1513,   0}},
    {"H800-SXM",       "h800",      132, 80,  3350, {0,      66.9,   494.7,  989.4,  989.4,  1979,   1979,   0}},
    {"H20-141GB",      "h20",       78,  141, 4800, {0,      44,     0,      148,    148,    296,    296,    0}},
    {"H20",            "h20",       78,  96,  4000, {0,      44,     0,      148,    148,    296,    296,    0}},
    {"H200-SXM",       "h200",      132, 141, 4800, {67,     66.9,   494.7,  989.4,  989.4,  1979,   1979,   0}},
    {"GH200-141GB",    "gh200",     132, 141, 4800, {67,     66.9,   494.7,  989.4,  989.4,  1979,   1979,   0}},
    {"GH200",          "gh200",     132, 96,  4000, {67,     66.9,   494.7,  989.4,  989.4,  1979,   1979,   0}},
    {"B200",           "b200",      148, 180, 8000, {0,      80,     1125,   2250,   2250,   4500,   4500,   9000}},
    {"GB200",          "gb200",     0,   186, 8000, {0,      80,     1250,   2500,   2500,   5000,   5000,   10000}},
    {"B300",           "b300",      0,   288, 8000, {0,      80,     1125,   2250,   2250,   4500,   0,      12600}},
    {"MI210",          "mi210",     0,   0,   1600, {45.3,   45.3,   0,      181,    181,    0,      181,    0}},
    {"MI250-die",      "mi250",     0,   0,   1640, {45.3,   45.3,   0,      181,    181,    0,      181,    0}},
    {"MI250X-die",     "mi250x",    0,   0,   1640, {47.9,   47.9,   0,      191.5,  191.5,  0,      191.5,  0}},
    {"MI300A",         "mi300a",    228, 0,   5300, {122.6,  122.6,  490.3,  980.6,  980.6,  1961.2, 1961.2, 0}},
    {"MI300X",         "mi300x",    304, 0,   5300, {163.4,  163.4,  653.7,  1307.4, 1307.4, 2614.9, 2614.9, 0}},
    {"MI325X",         "mi325x",    304, 0,   6000, {163.4,  163.4,  653.7,  1307.4, 1307.4, 2614.9, 2614.9, 0}},
    {"MI350X",         "mi350x",    256, 0,   8000, {72.1,   144.2,  0,      2309.6, 2309.6, 4614,   4614,   0}},
    {"MI355X",         "mi355x",    256, 0,   8000, {0,      157.3,  0,      2500,   2500,   5000,   5000,   10100}},
    {"Ascend-910B",    "910b",      24,  0,   0,    {0,      0,      0,      353.9,  353.9,  0,      707.8,  0}},
};
// clang-format on

// Forms of a device that have other peaks.
constexpr std::string_view kOtherForms[] = {"nvl", "ti", "super", "laptop", "d"};
constexpr double kAscendMegahertz = 1800;  // At which its row is rated.

using NameWords = std::vector<std::string_view>;

// ROCm often gives no name, a generic one or one for two models, and Ascend none. The count of cores then tells.
std::string recognisable_name(const Device& device) {
  constexpr int64_t kMostOfMi300x = int64_t{200} << 30;
  constexpr int64_t kLeastOfMi355x = 2300;  // MHz, between the two models' rated clocks.
  std::string name = lower(device.name);
  if (device.cores >= 20 && device.cores <= 25 && device.vector_cores == 2 * *device.cores) return "910b";
  if (!name.empty() && !contains(name, "radeon graphics") && !contains(name, "mi250")) return name;
  if (device.architecture == "9.0" && device.cores == 104) return contains(name, "mi250") ? "mi250" : "mi210";
  if (device.architecture == "9.0" && device.cores == 110) return "mi250x";
  if (device.architecture == "9.4" && device.cores == 304)
    return device.memory_bytes < kMostOfMi300x ? "mi300x" : "mi325x";
  if (device.architecture == "9.5" && device.cores == 256 && device.clock_mhz > 0)
    return device.clock_mhz < kLeastOfMi355x ? "mi350x" : "mi355x";
  return name;
}

bool has_word(const NameWords& words, std::string_view word) { return std::ranges::count(words, word) > 0; }

// The number in the last word such as "40gb".
std::optional<int64_t> last_number_with(std::string_view suffix, const NameWords& words) {
  std::optional<int64_t> number;
  for (const std::string_view word : words) {
    if (word.ends_with(suffix)) number = parse_integer(word.substr(0, word.size() - suffix.size()));
  }
  return number;
}

const DeviceRow* row_of(const NameWords& words, const Device& device) {
  const NameWords of_whole(words.begin(), std::ranges::find(words, "mig"));
  const bool tells_memory = device.memory_bytes && of_whole.size() == words.size();
  const int64_t gigabytes = tells_memory ? *device.memory_bytes >> 30 : has_word(of_whole, "80gb") ? 80 : 0;
  const DeviceRow* smallest = nullptr;
  for (const DeviceRow& row : kDeviceRows) {
    if (!std::ranges::all_of(split(row.words, ' '), [&](std::string_view word) { return has_word(words, word); }))
      continue;
    if (4 * gigabytes >= 3 * row.gigabytes) return &row;
    smallest = &row;
  }
  return smallest;
}

DevicePeaks scaled_peaks(const DeviceRow& row, double compute_share, double memory_share) {
  DevicePeaks peaks{std::string(row.name)};
  if (row.gigabytes_per_second > 0) peaks.bytes_per_second = row.gigabytes_per_second * 1e9 * memory_share;
  for (size_t type = 0; type < kRatedTypes.size(); ++type) {
    if (row.teraflops[type] > 0) peaks.rates.emplace(kRatedTypes[type], row.teraflops[type] * 1e12 * compute_share);
  }
  return peaks;
}

// "MIG 3g.40gb" has three of seven slices of the cores, and those of eight slices of the memory that hold 40 GB.
std::optional<DevicePeaks> slice_peaks(const DeviceRow& row, const NameWords& words, const Device& device) {
  const std::optional<int64_t> slices = last_number_with("g", words), gigabytes = last_number_with("gb", words);
  if (!(slices > 0) || !(gigabytes > 0) || row.gigabytes == 0) return std::nullopt;
  const double compute_share = device.cores > 0 && row.cores > 0 ? 1.0 * *device.cores / row.cores : *slices / 7.0;
  const double memory_share = std::clamp(std::round(8.0 * *gigabytes / row.gigabytes), 1.0, 8.0) / 8;
  DevicePeaks peaks = scaled_peaks(row, compute_share, memory_share);
  peaks.name += fmt::format(" MIG {}g.{}gb", *slices, *gigabytes);
  return peaks;
}

DevicePeaks tensix_peaks(const TensixChip& chip) {
  DevicePeaks peaks{std::string(chip.name), chip.dram_gigabytes_per_second * 1e9};
  for (const std::string_view fidelity : {"LoFi", "HiFi2", "HiFi3", "HiFi4"})
    peaks.rates.emplace(fidelity, *chip.core_flops_per_second(fidelity) * chip.worker_cores);
  return peaks;
}

// A TPU multiplies float32 as bfloat16, so one rate serves both.
std::optional<DevicePeaks> stated_peaks(const Device& device) {
  if (!(device.flops_per_second > 0) && !(device.bytes_per_second > 0)) return std::nullopt;
  DevicePeaks peaks{device.name.empty() ? "the device" : device.name};
  if (device.bytes_per_second > 0) peaks.bytes_per_second = device.bytes_per_second;
  if (device.flops_per_second > 0) peaks.rates.emplace("bfloat16", *device.flops_per_second);
  if (device.flops_per_second > 0 && contains(device.name, "TPU"))
    peaks.rates.emplace("float32", *device.flops_per_second);
  return peaks;
}

}  // namespace

std::optional<double> DevicePeaks::flops_per_second(std::string_view type) const {
  const auto found = rates.find(type);
  return found == rates.end() ? std::nullopt : std::optional(found->second);
}

std::optional<DevicePeaks> peaks_of(const Device& device) {
  if (const TensixChip* chip = tensix_chip(device.architecture)) return tensix_peaks(*chip);
  std::string name = recognisable_name(device);
  std::ranges::replace_if(
      name, [](char c) { return !is_digit(c) && (c < 'a' || c > 'z'); }, ' ');
  const NameWords words = split(name, ' ');
  const DeviceRow* row = row_of(words, device);
  if (row == nullptr || std::ranges::any_of(kOtherForms, [&](std::string_view form) { return has_word(words, form); }))
    return stated_peaks(device);
  if (has_word(words, "mig")) return slice_peaks(*row, words, device);

  const double share = device.cores > 0 && row->cores > 0 ? 1.0 * *device.cores / row->cores : 1;
  // Ascend's models differ in their cores and clock.
  if (device.vector_cores)
    return scaled_peaks(*row, share * (device.clock_mhz > 0 ? *device.clock_mhz / kAscendMegahertz : 1), 1);
  if (share > 0.5) return scaled_peaks(*row, 1, 1);
  DevicePeaks partition = scaled_peaks(*row, share, share);
  partition.name += fmt::format(", {} of {} cores", *device.cores, row->cores);
  return partition;
}

std::vector<std::string_view> device_names() {
  std::vector<std::string_view> names;
  names.reserve(std::size(kDeviceRows));
  for (const DeviceRow& row : kDeviceRows) names.push_back(row.name);
  return names;
}

DevicePeaks peaks_named(std::string_view name) {
  std::vector<std::string> names;
  std::string wanted = lower(name);
  std::ranges::replace(wanted, ' ', '-');
  for (const DeviceRow& row : kDeviceRows) {
    if (lower(row.name) == wanted || lower(row.name).starts_with(wanted + "-sxm")) return scaled_peaks(row, 1, 1);
    names.emplace_back(row.name);
  }
  if (std::optional<DevicePeaks> peaks = peaks_of({.name = std::string(name)})) return std::move(*peaks);
  throw Error(fmt::format("--device-model takes one of {}, not '{}'; for any other give --peak-tflops and --peak-gbps",
                          join(names, ", "), name));
}

}  // namespace opscope
