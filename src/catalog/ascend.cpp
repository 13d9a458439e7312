#include "catalog/ascend.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"

namespace opscope {
namespace {

constexpr std::pair<std::string_view, CoreKind> kCoreKinds[] = {
    {"AI_CORE", CoreKind::kMatrix},       {"AI_VECTOR_CORE", CoreKind::kVector},
    {"MIX_AIC", CoreKind::kMostlyMatrix}, {"MIX_AIV", CoreKind::kMostlyVector},
    {"AI_CPU", CoreKind::kCpu},
};

constexpr std::string_view kFusedOptimizers[] = {"AdamW", "Adam",     "SGD",     "Adadelta", "Lamb",
                                                 "AdamP", "BertAdam", "RMSprop", "RMSpropTF"};

// Each step of a pattern is alternatives between bars, with "?" at its end if it may be absent.
constexpr std::pair<std::string_view, std::string_view> kFusedCalls[] = {
    {"torch.addmm", "mul mul add"},
    {"torch_npu.npu_fusion_attention", "matmul add? mul? masked_fill_|add? softmax dropout? matmul"},
    {"torch_npu.npu_rotary_mul", "chunk|slice neg cat mul? mul? add"},
    {"torch_npu.npu_rms_norm", "pow? mean? add? rsqrt mul type_as?"},
    {"torch_npu.npu_swiglu", "chunk|slice silu mul"},
    {"torch_npu.npu_swiglu", "chunk|slice mul silu"},
    {"torch_npu.npu_swiglu", "chunk|slice sigmoid mul mul"},
    {"torch_npu.npu_swiglu", "chunk|slice mul sigmoid mul"},
    {"torch_npu.npu_swiglu", "chunk|slice mul mul sigmoid"},
    {"torch_npu.npu_geglu", "chunk|slice gelu mul"},
    {"torch_npu.npu_geglu", "chunk|slice mul gelu"},
    {"torch_npu.npu_confusion_transpose", "permute|transpose contiguous? reshape|view"},
    {"torch_npu.npu_confusion_transpose", "reshape|view contiguous? permute|transpose"},
    {"torch_npu.npu_scaled_masked_softmax", "softmax mul? masked_fill_|add"},
    {"torch_npu.npu_group_norm_silu", "group_norm silu"},
    {"torch_npu.npu_add_layer_norm", "add layer_norm"},
    {"torch_npu.npu_matmul_add", "matmul add"},
    {"torch_npu.npu_moe_token_permute", "argsort argsort index_select"},
    {"torch_npu.npu_moe_token_unpermute", "index_select mul reduce_sum"},
    {"torch_npu.optim.clip_grad_norm_fused_", "add reciprocal mul"},
    {"torch_npu.fast_gelu", "gelu"},
};

// How many of the operators the pattern takes; 0 if it does not fit.
size_t pattern_length(const std::vector<std::string_view>& steps, std::span<const std::string_view> names) {
  size_t taken = 0;
  for (std::string_view step : steps) {
    const bool is_optional = step.ends_with('?');
    step.remove_suffix(is_optional ? 1 : 0);
    const bool fits =
        taken < names.size() && contains(step, names[taken]) && std::ranges::count(split(step, '|'), names[taken]) > 0;
    if (!fits && !is_optional) return 0;
    taken += fits ? 1 : 0;
  }
  return taken;
}

}  // namespace

CoreKind core_kind_named(std::string_view category) {
  const auto* found = std::ranges::find(kCoreKinds, category, &std::pair<std::string_view, CoreKind>::first);
  return found == std::end(kCoreKinds) ? CoreKind::kUnstated : found->second;
}

bool is_core_clock(std::string_view counter) { return contains(counter, "Core Freq"); }
bool crosses_hosts(std::string_view link) { return link == "RDMA"; }

FusedCall fused_call_for(std::span<const std::string_view> names) {
  static const auto kSteps = [] {
    std::array<std::vector<std::string_view>, std::size(kFusedCalls)> steps;
    std::ranges::transform(kFusedCalls, steps.begin(), [](const auto& call) { return split(call.second, ' '); });
    return steps;
  }();
  for (size_t call = 0; call < kSteps.size(); ++call) {
    if (const size_t length = pattern_length(kSteps[call], names)) return {kFusedCalls[call].first, length};
  }
  return {};
}

std::string fused_optimizer_for(std::string_view range) {
  constexpr std::string_view kStep = "Optimizer.step#";
  if (!range.starts_with(kStep)) return "";
  const std::string_view optimizer = range.substr(kStep.size(), range.find('.', kStep.size()) - kStep.size());
  return std::ranges::count(kFusedOptimizers, optimizer) > 0 ? "torch_npu.optim.NpuFused" + std::string(optimizer) : "";
}

}  // namespace opscope
