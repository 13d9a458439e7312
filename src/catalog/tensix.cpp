#include "catalog/tensix.h"

#include <algorithm>

#include "base/text.h"

namespace opscope {
namespace {

// From tt-npe's layouts.
constexpr std::array<std::string_view, 12> kWormholeGrid = {"DEEEEDEEEE", "DWWWWDWWWW", ".WWWWDWWWW", "PWWWWDWWWW",
                                                            ".WWWWDWWWW", "DWWWWDWWWW", "DEEEEDEEEE", "DWWWWDWWWW",
                                                            ".WWWWDWWWW", ".WWWWDWWWW", "AWWWWDWWWW", "DWWWWDWWWW"};
constexpr std::string_view kBlackholeRow = "DWWWWWWW.DWWWWWWW";
constexpr std::array<std::string_view, 12> kBlackholeGrid = {
    "D.P.....AD.P.....", "DEEEEEEE.DEEEEEEE", kBlackholeRow, kBlackholeRow, kBlackholeRow, kBlackholeRow,
    kBlackholeRow,       kBlackholeRow,       kBlackholeRow, kBlackholeRow, kBlackholeRow, kBlackholeRow};

// A core does 4,096 operations a cycle at LoFi, and each further pass takes as long again.
constexpr std::array<double, 3> at_gigahertz(double clock) {
  return {4.096 * clock, 4.096 * clock / 2, 4.096 * clock / 4};
}

// From tt-perf-report.
constexpr std::array<TensixChip, 5> kTensixChips = {{
    {"wormhole", 64, 288, {262.0 / 72, 148.0 / 72, 74.0 / 72}, 12, kWormholeGrid},
    {"blackhole", 130, 512, at_gigahertz(1.35), 8, kBlackholeGrid},
    {"bh20", 20, 512, at_gigahertz(1.35), 8, kBlackholeGrid},
    {"p100", 110, 448, at_gigahertz(1.35), 7, kBlackholeGrid},
    {"n1", 20, 120, at_gigahertz(0.65), 12, {}},
}};

constexpr TensixType kTensixTypes[] = {
    {"FLOAT32", "FP32", 23}, {"BFLOAT16", "BF16", 8}, {"BFLOAT8_B", "BFP8", 7}, {"BFLOAT4_B", "BFP4", 3}};

}  // namespace

std::optional<Fidelity> fidelity_named(std::string_view name) {
  const auto found = std::ranges::find(kFidelityNames, lower(name), lower);
  return found == kFidelityNames.end() ? std::nullopt
                                       : std::optional(static_cast<Fidelity>(found - kFidelityNames.begin()));
}

TensixType tensix_type(std::string_view name) {
  const auto* found = std::ranges::find(kTensixTypes, name, &TensixType::name);
  return found == std::end(kTensixTypes) ? TensixType{name, name} : *found;
}

std::optional<double> TensixChip::core_flops_per_second(std::string_view fidelity) const {
  constexpr double kTera = 1e12;
  const std::optional<Fidelity> passes = fidelity_named(fidelity);
  if (!passes) return std::nullopt;
  return kTera *
         std::array{core_teraflops[0], core_teraflops[1], core_teraflops[2] * 4 / 3, core_teraflops[2]}[*passes];
}

const TensixChip* tensix_chip(std::string_view name) {
  const auto found = std::ranges::find(kTensixChips, name, &TensixChip::name);
  return found == kTensixChips.end() ? nullptr : &*found;
}

std::vector<std::string_view> tensix_chip_names() {
  std::vector<std::string_view> names;
  names.reserve(kTensixChips.size());
  for (const TensixChip& chip : kTensixChips) names.push_back(chip.name);
  return names;
}

}  // namespace opscope
