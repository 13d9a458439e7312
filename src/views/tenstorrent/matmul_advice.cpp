#include "views/tenstorrent/matmul_advice.h"

#include <fmt/core.h>

#include <algorithm>

namespace opscope {
namespace {

constexpr std::string_view kTooHigh = "matmul.fidelity-too-high", kTooLow = "matmul.fidelity-too-low",
                           kMayLower = "matmul.fidelity-may-lower";

std::optional<MatmulAdvice> fidelity_advice(const OperatorSetup& setup, const StringPool& strings) {
  const std::optional<int> left = tensix_type(strings[setup.input(0).dtype]).mantissa_bits,
                           right = tensix_type(strings[setup.input(1).dtype]).mantissa_bits,
                           out = tensix_type(strings[setup.output(0).dtype]).mantissa_bits;
  const std::optional<Fidelity> used = fidelity_named(strings[setup.fidelity]);
  if (!left || !right || !out || !used) return std::nullopt;
  const bool is_bf16 = left == 8, narrow_output = out == 3;
  const Fidelity fitting = is_bf16 && !narrow_output ? kHiFi4 : is_bf16 || right >= 7 ? kHiFi2 : kLoFi;
  if (used > fitting)
    return MatmulAdvice{kTooHigh, fmt::format("{} is enough for these types, and faster than {}",
                                              kFidelityNames[fitting], kFidelityNames[*used])};
  if (used < fitting)
    return MatmulAdvice{kTooLow,
                        fmt::format("{} drops bits of these inputs; {} is more accurate", kFidelityNames[*used],
                                    kFidelityNames[fitting]),
                        false};
  if (used == kHiFi4)
    return MatmulAdvice{kMayLower, "HiFi2 is twice as fast, and loses only the last bit of the activations"};
  if (used == kHiFi2 && narrow_output)
    return MatmulAdvice{kMayLower, "LoFi is almost twice as fast, and may do for a BFP4 output"};
  return std::nullopt;
}

void add_block_advice(const OperatorSetup& setup, std::vector<MatmulAdvice>& advice) {
  const size_t before = advice.size();
  if (!setup.inner_block) {
    advice.push_back({"matmul.no-inner-block", "The program_config sets no in0_block_w"});
  } else if (setup.inner_block < 2) {
    advice.push_back(
        {"matmul.small-inner-block", fmt::format("Raise in0_block_w from {} to 2 or more", *setup.inner_block)});
  }
  if (!setup.subblock_height || !setup.subblock_width) {
    advice.push_back({"matmul.no-subblock", "The program_config sets no output subblock"});
  } else if (std::max(setup.subblock_height, setup.subblock_width) < 2) {
    advice.push_back({"matmul.small-subblock", fmt::format("Raise the output subblock from {}x{} to 2 tiles or more",
                                                           *setup.subblock_height, *setup.subblock_width)});
  }
  if (advice.size() == before) advice.push_back({"matmul.blocks-fine", "The block sizes are fine", false});
}

}  // namespace

std::vector<MatmulAdvice> advice_for(const DispatchFigures& row, const StringPool& strings) {
  constexpr double kSpareCompute = 40;
  std::vector<MatmulAdvice> advice;
  if (row.bound == Bound::kNone || row.bound == Bound::kHost || row.dispatch->is_suspect) return advice;
  const OperatorSetup& setup = *row.setup;
  const bool dram = row.bound == Bound::kDram || row.bound == Bound::kBoth,
             flop = row.bound == Bound::kFlop || row.bound == Bound::kBoth;
  if (dram && !setup.is_dram_sharded)
    advice.push_back({"matmul.dram-sharded",
                      "Shard the weights over DRAM with MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig"});
  if (flop && row.cores < row.available_cores && !setup.is_dram_sharded) {
    advice.push_back({"matmul.small-grid", fmt::format("Use a larger grid: it runs on {} of {} cores",
                                                       row.cores.value_or(0), row.available_cores)});
  }
  if (row.bound == Bound::kSlow) {
    if (setup.input(0).in_dram)
      advice.push_back({"matmul.input-in-dram", "Keep input 0 in L1, not in DRAM, if it fits"});
    if (!setup.inner_block && !setup.subblock_height && !setup.subblock_width) {
      advice.push_back(
          {"matmul.no-program-config", "Give a program_config, to choose in0_block_w and out_subblock_h and _w"});
      return advice;
    }
    add_block_advice(setup, advice);
  }
  const std::optional<MatmulAdvice> fidelity = fidelity_advice(setup, strings);
  if (fidelity && (row.bound == Bound::kSlow || fidelity->rule == kTooHigh ||
                   (dram && fidelity->rule == kTooLow && row.flops_percent < kSpareCompute))) {
    advice.push_back(*fidelity);
  }
  return advice;
}

std::string advice_text(const DispatchFigures& row, const StringPool& strings) {
  std::string text;
  for (const MatmulAdvice& one : advice_for(row, strings)) text.append(text.empty() ? "" : " • ") += one.text;
  return text;
}

}  // namespace opscope
