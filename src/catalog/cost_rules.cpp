#include "catalog/cost_rules.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace opscope {
namespace {

using enum Formula;

struct NamedRule {
  std::string_view names;  // With spaces between.
  OperatorRule rule;
};

// PyTorch's names have a namespace, Paddle's are in lower case, and Ascend's are capitalised.
constexpr NamedRule kRules[] = {
    {"aten::matmul aten::mv bmm", {kMatmul}},
    {"aten::mm aten::bmm", {.formula = kMatmul, .output_type = 2}},
    {"aten::_int_mm", {.formula = kMatmul, .gives_int32 = true}},
    {"aten::_scaled_mm", {.formula = kMatmul, .bias = 4, .output_type = 6}},
    {"aten::_scaled_mm_v2", {.formula = kMatmul, .bias = 8, .output_type = 9}},
    {"aten::addmm aten::baddbmm aten::addmv aten::_addmm_activation", {kMatmul, 1, 2, 0}},
    {"aten::linear vllm::rocm_unquantized_gemm aiter::gemm_a16w16 FullyConnected", {kMatmulTransposed, 0, 1, 2}},
    {"matmul matmul_v2 linear fused_gemm_epilogue MatMul MatMulV2 MatMulV3 BatchMatMul BatchMatMulV2 BatchMatMulV3",
     {kMatmulEitherWay, 0, 1, 2}},
    {"MatmulGradNode matmul_grad matmul_v2_grad", {.formula = kMatmulBackward, .gradient = 2}},
    {"mul", {kFlatMatmul}},
    {"GroupedMatmul", {kGroupedMatmul}},
    {"vllm::inplace_fused_experts vllm::outplace_fused_experts vllm::rocm_aiter_fused_moe "
     "sglang::inplace_fused_experts "
     "sglang::outplace_fused_experts aiter::fused_moe aiter::fused_moe_",
     {kExperts}},
    {"aten::_grouped_mm", {.formula = kGroupedMatmul, .offsets = 2, .output_type = 4}},
    {"aten::_scaled_grouped_mm", {.formula = kGroupedMatmul, .offsets = 4, .output_type = 7}},
    {"aten::_scaled_grouped_mm_v2", {.formula = kGroupedMatmul, .offsets = 8, .output_type = 10}},

    {"aten::convolution aten::_convolution aten::convolution_overrideable",
     {.formula = kConvolution, .bias = 2, .stride = 3, .padding = 4, .dilation = 5, .transposed = 6}},
    {"aten::conv1d aten::conv2d aten::conv3d",
     {.formula = kConvolution, .bias = 2, .stride = 3, .padding = 4, .dilation = 5}},
    {"conv2d conv3d depthwise_conv2d Conv2D Conv3D", {kConvolution}},
    {"aten::convolution_backward",
     {.formula = kConvolutionBackward,
      .first = 1,
      .second = 2,
      .gradient = 0,
      .transposed = 7,
      .wanted_gradients = 10}},
    {"aten::cudnn_convolution_backward aten::miopen_convolution_backward",
     {.formula = kConvolutionBackward, .first = 0, .second = 2, .gradient = 1}},
    {"Conv2dGradNodeFinal Conv2dGradNode Conv3dGradNode DepthwiseConv2dGradNode conv2d_grad conv3d_grad",
     {.formula = kConvolutionBackward, .gradient = 2}},
    {"Conv2DBackpropInput", {.formula = kConvolutionOneGradient, .first = kAbsent, .second = 1, .gradient = 2}},
    {"Conv2DBackpropFilter", {.formula = kConvolutionOneGradient, .first = 0, .second = kAbsent, .gradient = 2}},

    {"aten::scaled_dot_product_attention", {.formula = kAttention, .causal = 5, .sequence_axis = 2}},
    {"aten::_scaled_dot_product_flash_attention",
     {.formula = kAttention, .causal = 4, .sequence_axis = 2, .aligns_last = true}},
    {"aten::_scaled_dot_product_flash_attention_for_cpu", {.formula = kAttention, .causal = 4, .sequence_axis = 2}},
    {"aten::_scaled_dot_product_efficient_attention aten::_scaled_dot_product_cudnn_attention",
     {.formula = kAttention, .causal = 6, .sequence_axis = 2}},
    {"flash_attn::_flash_attn_forward",
     {.formula = kAttention, .causal = 5, .window = 6, .sequence_axis = 1, .aligns_last = true}},
    {"flash_attn::_flash_attn_varlen_forward",
     {.formula = kAttention, .causal = 9, .window = 10, .offsets = 3, .longest = 5, .aligns_last = true}},
    {"aten::_flash_attention_forward",
     {.formula = kAttention, .causal = 8, .window = 11, .offsets = 3, .longest = 5, .aligns_last = true}},
    {"torch_attn::_varlen_attn",
     {.formula = kAttention, .causal = 7, .window = 9, .offsets = 3, .longest = 5, .aligns_last = true}},
    {"flash_attn memory_efficient_attention", {.formula = kAttention, .sequence_axis = 1}},
    {"FlashAttentionScore PromptFlashAttention", {kAttention}},
    {"aten::_scaled_dot_product_flash_attention_backward",
     {.formula = kFlashAttentionBackward, .first = 1, .causal = 11, .sequence_axis = 2, .aligns_last = true}},
    {"aten::_scaled_dot_product_efficient_attention_backward",
     {.formula = kFlashAttentionBackward, .first = 1, .causal = 11, .sequence_axis = 2}},
    {"aten::_scaled_dot_product_cudnn_attention_backward",
     {.formula = kFlashAttentionBackward, .first = 1, .causal = 14, .sequence_axis = 2}},
    {"aten::_scaled_dot_product_flash_attention_for_cpu_backward",
     {.formula = kFlashAttentionBackward, .first = 1, .causal = 7, .sequence_axis = 2}},
    {"flash_attn::_flash_attn_backward",
     {.formula = kFlashAttentionBackward,
      .first = 1,
      .causal = 11,
      .window = 12,
      .sequence_axis = 1,
      .aligns_last = true}},
    {"flash_attn::_flash_attn_varlen_backward",
     {.formula = kFlashAttentionBackward,
      .first = 1,
      .causal = 15,
      .window = 16,
      .offsets = 9,
      .longest = 11,
      .aligns_last = true}},
    {"aten::_flash_attention_backward",
     {.formula = kFlashAttentionBackward,
      .first = 1,
      .causal = 11,
      .window = 15,
      .offsets = 6,
      .longest = 8,
      .aligns_last = true}},
    {"torch_attn::_varlen_attn_backward",
     {.formula = kFlashAttentionBackward,
      .first = 1,
      .causal = 10,
      .window = 13,
      .offsets = 6,
      .longest = 8,
      .aligns_last = true}},
    {"FlashAttnGradNode", {.formula = kFlashAttentionBackward, .sequence_axis = 1}},
    {"FlashAttentionScoreGrad", {kFlashAttentionBackward}},

    {"aten::copy_ aten::fill_ aten::zero_", {kOverwrite}},
};

// Without namespace, underscores, case, or a word for the backward pass.
constexpr std::string_view kElementwiseStems =
    "abs add addcdiv addcmul adds cast clamp clampmax clampmin clip cos div divide elementwiseadd elementwisediv "
    "elementwisemul elementwisesub elu eq equal erf exp ge gelu greater greaterequal gt hardsigmoid hardswish hardtanh "
    "le leakyrelu lerp less log log1p logicaland logicalnot logicalor lt maskedfill maximum minimum mish mul muls "
    "multiply nantonum ne neg notequal pow pows realdiv reciprocal relu relu6 rsqrt rsub scale sigmoid silu sin "
    "softplus sqrt square sub subtract swish tanh threshold where";

bool is_listed(std::string_view list, std::string_view word) { return std::ranges::count(split(list, ' '), word) > 0; }

std::optional<OperatorRule> elementwise_rule(std::string_view name) {
  constexpr std::string_view kPredicates =
      "eq equal ge greater greaterequal gt le less logicaland logicalnot logicalor lt ne notequal";
  constexpr std::string_view kUnary =
      "abs cos erf exp log log1p logicalnot mish neg reciprocal relu rsqrt sigmoid silu sin sqrt square tanh";
  constexpr std::string_view kBinary = "div eq ge gt le logicaland logicalor lt maximum minimum mul ne pow";
  const bool is_aten = name.starts_with("aten::");
  if (is_aten) name.remove_prefix(name.rfind(':') + 1);
  std::string stem = lower(name);
  std::erase(stem, '_');
  OperatorRule rule{.gives_booleans = is_listed(kPredicates, stem) && !name.ends_with('_')};
  if (is_aten)
    rule.output = is_listed(kUnary, stem)            ? 1
                  : is_listed(kBinary, stem)         ? 2
                  : is_listed("add sub where", stem) ? 3
                                                     : kAbsent;
  for (const std::string_view suffix : {"backward", "gradnode", "grad"}) {
    if (stem.ends_with(suffix)) stem.resize(stem.size() - suffix.size());
  }
  return is_listed(kElementwiseStems, stem) ? std::optional(rule) : std::nullopt;
}

}  // namespace

std::string_view kind_name(WorkKind kind) {
  static constexpr std::array<std::string_view, 4> kNames = {"matmul", "convolution", "attention", "elementwise"};
  return kNames[static_cast<size_t>(kind)];
}

WorkKind OperatorRule::kind() const {
  if (formula <= kExperts) return WorkKind::kMatmul;
  if (formula <= kConvolutionOneGradient) return WorkKind::kConvolution;
  return formula <= kFlashAttentionBackward ? WorkKind::kAttention : WorkKind::kElementwise;
}

std::optional<OperatorRule> rule_for(std::string_view name) {
  if (name.ends_with(" dygraph")) name = name.substr(0, name.rfind(' '));
  if (name.starts_with("Global_")) name.remove_prefix(name.find('_') + 1);
  for (const NamedRule& named : kRules) {
    if (is_listed(named.names, name)) return named.rule;
  }
  for (const std::string_view paged : {"paged_attention", "unified_attention"}) {
    if (contains(name, paged) && contains(name, "::")) return OperatorRule{kPagedAttention};
  }
  for (const std::string_view generated : {"triton_poi_", "triton_red_", "triton_per_"}) {
    if (name.starts_with(generated)) return OperatorRule{kFused};
  }
  if (name.starts_with("ElementWise")) name.remove_prefix(std::string_view("ElementWise").size());  // QNN
  // A bare "mul" is a matrix multiply, so its gradient is no element-wise product.
  return name == "mul_grad" ? std::nullopt : elementwise_rule(name);
}

OperatorRule rule_for(Family family) {
  if (family == Family::kConvolution) return {kConvolution};
  if (family == Family::kAttention) return {kAttention};
  return {is_matrix_family(family) ? kMatmul : kFused};
}

}  // namespace opscope
