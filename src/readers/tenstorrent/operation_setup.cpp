#include "readers/tenstorrent/operation_setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "base/text.h"

namespace opscope::ttnn {
namespace {

constexpr size_t kW = 0, kZ = 1, kY = 2, kX = 3;

// Block floats share an exponent byte among 16 elements.
double element_bytes(std::string_view dtype) {
  const size_t first = std::min(dtype.find_first_of("0123456789"), dtype.size());
  const std::string_view digits = dtype.substr(first, dtype.find_first_not_of("0123456789", first) - first);
  return static_cast<double>(parse_integer(digits).value_or(32)) / 8 + (dtype.ends_with("_B") ? 1.0 / 16 : 0);
}

// What follows `key` in the attributes, or nothing.
std::string_view after_key(std::string_view attributes, std::string_view key) {
  const size_t at = attributes.find(key);
  return at == attributes.npos ? "" : attributes.substr(at + key.size());
}

std::optional<int64_t> leading_number(std::string_view text) {
  return parse_integer(text.substr(0, text.find_first_not_of("0123456789")));
}

// "(7,7)" of "window_hw=(7;7)". A spreadsheet's or a newer writer's commas stay.
std::string tuple_after(std::string_view attributes, std::string_view key) {
  const std::string_view rest = after_key(attributes, key);
  std::string tuple;
  int depth = 0;
  for (const char c : rest.starts_with('(') ? rest : "") {
    tuple += c == ';' ? ',' : c;
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (depth == 0) return tuple;
  }
  return "x";
}

std::string number_or_x(std::optional<int64_t> number) { return number ? std::to_string(*number) : "x"; }

std::string describe_matmul(OperatorSetup& setup, std::string_view attributes) {
  setup.product = ProductKind::kMatmul;
  setup.is_dram_sharded = contains(attributes, "MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig");
  const std::vector<int64_t>&left = setup.input(0).shape, &right = setup.input(1).shape;
  if (left.empty() || right.empty()) return "";
  const bool left_is_transposed = contains(attributes, "'transpose_a': 'true'"),
             right_is_transposed = contains(attributes, "'transpose_b': 'true'");
  const int64_t m = left[left_is_transposed ? kX : kY], k = left[left_is_transposed ? kY : kX],
                n = right[right_is_transposed ? kY : kX];
  const int64_t batch = std::max(left[kW], right[kW]) * std::max(left[kZ], right[kZ]);
  std::string sizes = fmt::format(" {}{} x {} x {}", batch > 1 ? fmt::format("b={{{}}} x ", batch) : "", m, k, n);

  // A sparse matmul runs only `nnz` of its products, and does not always record how many.
  const bool is_sparse = contains(attributes, "'is_input_b_sparse'");
  const std::optional<int64_t> products = is_sparse ? leading_number(after_key(attributes, "'nnz': '")) : batch;
  if (is_sparse) setup.flops_per_product = 2.0 * m * k * n;
  if (!products) return sizes;
  setup.flops = 2.0 * *products * m * k * n;
  setup.dram_bytes = setup.matmul_dram_bytes(is_sparse ? products : std::nullopt);
  return sizes;
}

std::string describe_convolution(OperatorSetup& setup, std::string_view attributes) {
  setup.product = ProductKind::kConvolution;
  const std::string window = tuple_after(attributes, "window_hw=");
  const std::optional<int64_t> height = leading_number(after_key(window, "(")),
                               width = leading_number(trim(after_key(window, ",")));
  constexpr int64_t kWidestWindow = 1 << 15;
  if (!height || !width || std::max(*height, *width) > kWidestWindow || setup.input(0).shape.empty() ||
      setup.input(1).shape.empty() || setup.output(0).shape.empty())
    return "";
  const int64_t m = setup.output(0).shape[kY], k = setup.input(0).shape[kX] * *height * *width,
                n = setup.input(1).shape[kX];
  const int64_t groups = std::max<int64_t>(leading_number(after_key(attributes, "'groups': '")).value_or(1), 1);
  setup.flops = 2.0 * m * k * n / groups;
  return fmt::format(" {} x {} x {} [ABH={}|{}{}{}]", m, k, n,
                     number_or_x(leading_number(after_key(attributes, "per_core_out_matrix_height_ntile="))),
                     number_or_x(leading_number(after_key(attributes, "act_block_h_ntiles="))),
                     contains(attributes, "enable_act_double_buffer': 'true") ? " ADB" : "",
                     contains(attributes, "enable_split_reader': 'true") ? " SR" : "");
}

std::string describe_halo(std::string_view attributes) {
  const std::string_view layout = after_key(after_key(attributes, "memory_layout="), "::");
  return fmt::format(" w={} s={} p={} d={} | {}", tuple_after(attributes, "window_hw="),
                     tuple_after(attributes, "stride_hw="), tuple_after(attributes, "padding="),
                     tuple_after(attributes, "dilation_hw="),
                     layout.empty() ? "x" : layout.substr(0, layout.find_first_of(";,")));
}

OperatorCategory category_of(std::string_view name) {
  static constexpr std::array<std::string_view, 3> kMembers = {
      " AllGatherMatmul ScaledDotProductAttention ScaledDotProductAttentionDecode RotaryEmbeddingLlama SDPAOperation "
      "OptimizedConvNew Conv2d Matmul BinaryNg Binary Unary Pool2D UpSample UpsampleOperation GroupNorm GridSample "
      "GridSampleOperation Accumulation LayerNorm Reduce Softmax Embeddings MinimalMatmulOp IntImg ",
      " PagedUpdateCache Move Copy InterleavedToSharded ShardedToInterleaved InterleavedToShardedPartial "
      "ShardedToInterleavedPartial Halo Where CloneOperation Reshard PaddedSlice SliceWrite ReduceScatter ",
      " NLPCreateHeadsDecode NLPConcatHeadsDecode CreateQKVHeads Pad Fold ConcatenateHeads Reshape Transpose Permute "
      "Slice Concat Split Tilize TilizeWithValPadding Untilize UntilizeWithUnpadding Typecast NLPConcatHeads "
      "NlpCreateHeads Ternary FillPad "};
  const std::string word = fmt::format(" {} ", name.substr(0, name.rfind("DeviceOperation")));
  for (size_t index = 0; index < kMembers.size(); ++index) {
    if (contains(kMembers[index], word)) return static_cast<OperatorCategory>(index);
  }
  return OperatorCategory::kOther;
}

}  // namespace

PlacedTensor dispatch_tensor(const std::array<std::string_view, 4>& sizes, std::string_view layout,
                             std::string_view dtype, std::string_view memory, StringPool& strings) {
  PlacedTensor tensor{.layout = strings.intern(layout),
                      .dtype = strings.intern(dtype),
                      .memory = strings.intern(memory),
                      .in_dram = contains(memory, "DRAM")};
  if (const std::vector<std::string_view> words = split(memory, '_'); words.size() > 1) {
    tensor.placement = strings.intern(lower(fmt::format("{}_{}", words[words.size() - 2], words.back())));
  }
  double elements = 1;
  for (const std::string_view cell : sizes) {
    const std::optional<int64_t> padded = leading_number(cell), logical = leading_number(after_key(cell, "["));
    if (padded && *padded <= INT32_MAX) tensor.shape.push_back(*padded);
    if (logical) tensor.logical_shape.push_back(*logical);
    elements *= static_cast<double>(padded.value_or(0));
  }
  constexpr double kMostElements = 1e15;
  if (tensor.shape.size() < sizes.size() || elements > kMostElements) tensor.shape.clear();
  if (!tensor.shape.empty()) tensor.bytes = std::llround(elements * std::min(element_bytes(dtype), 16.0));
  return tensor;
}

void complete_setup(OperatorSetup& setup, CallPlace kind, StringPool& strings) {
  const std::string_view name = strings[setup.name], attributes = strings[setup.attributes];
  setup.label = setup.name;
  if (kind != CallPlace::kDevice) {
    if (kind == CallPlace::kHost) setup.category = OperatorCategory::kHost;
    return;
  }
  setup.category = category_of(name);
  setup.waits_for_peers = contains(name, "AllGather") || contains(name, "ReduceScatter") || contains(name, "AllReduce");
  std::string label(name);
  if (contains(name, "Matmul")) {
    label += describe_matmul(setup, attributes);
  } else if (contains(name, "Conv2d") || contains(name, "OptimizedConvNew")) {
    label += describe_convolution(setup, attributes);
  } else if (contains(name, "HaloDeviceOperation")) {
    label += describe_halo(attributes);
  }
  setup.label = strings.intern(label);
  if (!contains(attributes, "program_config")) return;
  setup.inner_block = leading_number(after_key(attributes, "in0_block_w="));
  setup.subblock_height = leading_number(after_key(attributes, "out_subblock_h="));
  setup.subblock_width = leading_number(after_key(attributes, "out_subblock_w="));
}

}  // namespace opscope::ttnn
