#include "catalog/kernels.h"

#include "base/text.h"
#include "catalog/collectives.h"
#include "catalog/name_patterns.h"
#include "catalog/operators.h"

namespace opscope {
namespace {

// Where a kernel multiplies matrices. Unstated for a helper, and for a kernel that may do so on either.
enum class Cores : uint8_t { kUnstated, kMatrix, kOrdinary };
using enum Cores;

struct KernelRow {
  std::string_view patterns;  // See NamePatterns.
  std::string_view op;        // A neutral operator of operators.cpp, which gives the family.
  Cores cores = kUnstated;
};

// The first row that fits decides. Names hold their template arguments, so the libraries come first, and loose words
// last.
// clang-format off
constexpr KernelRow kKernelRows[] = {
    {"^__amd_rocclr_copybuffer|^memory_copy_", kMemcpyOp},
    {"^__amd_rocclr_fillbuffer", kMemsetOp},

    // Inductor names a kernel after all the operators near it, an all-reduce or a convolution too.
    {"^triton_tem_*attention|^triton_flex_", "attention", kMatrix},
    {"^triton_tem_*convolution", "convolution", kMatrix},
    {"^triton_tem_|^triton_mm|^triton_bmm", "matmul", kMatrix},
    {"^triton_poi_|^triton_for_", "elementwise"},
    {"^triton_red_*_norm|^triton_per_*_norm|^triton_red_*rsqrt|^triton_per_*rsqrt", "norm"},
    {"^triton_red_*softmax|^triton_per_*softmax", "softmax"},
    {"^triton_red_|^triton_per_|^triton_spl_", "reduction"},

    // Communication. A bare "allreduce" does not tell: many kernels reduce over their own threads under that word.
    {"nccl|rccl|msccl|mccl|xccl|oneccl|hccl::|cncl|bkcl|nvshmem|rocshmem", "communication"},
    {"deep_ep|dpsk::ep::|dpsk2ep|mori::moe|moealltoall|moea2a|moedistribute", "alltoall"},
    {"cross_device_reduce|quickreduce|allreduce_fusion|shot_all_reduce|shotallreduce|shot_allreduce", "allreduce"},
    {"^all-reduce|^all-gather|^all-to-all|^ragged-all-|^reduce-scatter|^collective-", "communication"},
    {"multimem_all_|userbuffers_*_gpu_|kuserbuffers_", "communication"},

    // Mixtures of experts: vLLM, SGLang, triton_kernels, TensorRT-LLM, AITER, CK, DeepGEMM.
    {"fused_moe_kernel|marlin_moe|_matmul_ogs|^bmm_*_dynb|fmoe_|kernel_moe_*gemm|moefcgemm", kGroupedMatmulOp, kMatrix},
    {"grouped_gemm|groupedgemm|gemmgrouped|groupproblemshape|groupedmatmul", kGroupedMatmulOp},
    {"deep_gemm*gemmtype)1|deep_gemm*gemmtype)2", kGroupedMatmulOp, kMatrix},
    {"moe|_routing_|_finalize_matmul|bitmatrix|^_topk_forward|topkgating|topk_softmax|expert", "moe"},

    // Attention: FlashAttention, cuDNN, FlashInfer, TensorRT-LLM, FlashMLA, vLLM, AOTriton, CK, AITER.
    {"reshape_and_cache|concat_and_cache|store_kvcache|set_kv_buffer|appendpagedkvcache", "kv_cache"},
    {"flash*combine|dot_do_o|convert_dq|flash*preprocess|flash*postprocess|bwd_preprocess|prepare_varlen|"
     "fmha*combine|mla_combine|mergestate|merge_attn_states|^reduce_segments", "attention"},
    {"flash_fwd|flash_bwd|flashattnfwd|flashattnbwd|flash_fprop|flash_bprop|fmha|attn_fwd|bwd_kernel_dk_dv|"
     "bwd_kernel_dq|unified_attention_2d|unified_attention_3d|batchprefillwith|singleprefillwith", "attention", kMatrix},
    {"batchdecodewith|singledecodewith|kernel_mha|flash_mla|mla_decode|^_fwd_kernel_stage|^_fwd_grouped_kernel_stage|"
     "aiter*pa_", "attention"},

    // PyTorch's own kernels, and FBGEMM's.
    {"fusedadam|adamfunctor|fusedsgd|sgdfunctor|lambstage|fusedoptimizer", "optimizer"},
    {"split_embedding|embeddingbag|fbgemm_gpu|pooled_emb|linearize_index|bounds_check_indices", "embedding"},
    {"direct_copy_kernel|16_copy_kernel", "copy"},
    {"catarraybatchedcopy", "concat"},
    {"index_elementwise_kernel|scatter_gather_elementwise|indexselect|vectorized_gather|indexing_backward", "index"},
    {"elementwise_kernel*batch_norm", "batch_norm"},
    {"elementwise_kernel*functor_add|elementwise_kernel*addfunctor|cudafunctoronself_add", "add"},
    {"elementwise_kernel*mulfunctor", "mul"},
    {"elementwise_kernel*gelu", "gelu"},
    {"elementwise_kernel*silu", "silu"},
    {"fillfunctor", "fill"},
    {"elementwise_kernel|distribution_elementwise|multi_tensor_apply|elementwisekernel|elementwisegroup", "elementwise"},
    {"native::reduce_kernel|native13reduce_kernel|xpu::reducekernel", "reduction"},
    {"spin_kernel|sleep_kernel|delaystreamkernel", "wait"},

    // Convolutions: cuDNN, MIOpen, CK, oneDNN, QNN.
    {"cudnn::bn_|^bn_fw|^bn_bw|miopenbatchnorm", "batch_norm"},
    {"scudnn|convolve_sgemm|dgrad_engine|dgrad2d_|wgrad_alg|miopensp3asmconv|miopengcnasmconv", "convolution", kOrdinary},
    {"dgrad_1x1_stride_2x2|first_layer_wgrad_kernel|conv1x1|conv2d_c1_k1|direct_group", "convolution", kMatrix},
    {"q::convlayer*_to_vtcm", "copy"},
    {"fprop|dgrad|wgrad|winograd|implicit_gemm|implicitgemm|^igemm_|grouped_conv|xdlops_bwd_weight|naive_conv|gen_conv|"
     "im2col|im2d2col|col2im|fft2d_|convlayer|convolution|conv1d|conv2d|conv3d|depthwise|cudnn::cnn|subtensorop",
     "convolution"},
    {"nchwtonhwc|nhwctonchw|batched_transpose", "transpose"},

    // Matrix multiplication: cuBLAS, CUTLASS, DeepGEMM, Marlin, Tensile (rocBLAS and hipBLASLt), oneDNN.
    {"nvjet_|cutlass3x|gemmuniversal|deep_gemm|marlin::marlin|machete|^bmm_*_sm10", "matmul", kMatrix},
    {"cijk_*_mi16x|cijk_*_mi32x|cijk_*_mi4x", "matmul", kMatrix},
    {"cijk_a|_sgemm|^sgemm|_dgemm|_hgemm|cgemm|gemmsn_|gemmk1_", "matmul", kOrdinary},
    {"gemm|gemv|matmul|cijk_|cublas|splitkreduce|reducesplitk|wvsplitk|^dot_kernel|epilogue::impl", "matmul"},

    // Paddle's phi, Tenstorrent's TT-NN and Qualcomm's QNN, where the words below would not do.
    {"vectorizedbroadcastkernel*addfunctor", "add"},
    {"vectorizedbroadcastkernel|eigenmetakernel|q::addsub_op|q::tablelookup|q::linearclip", "elementwise"},
    {"q::add.", "add"},
    {"q::mul_op", "mul"},
    {"^syncop$", "wait"},
    {"^input opid_|^output opid_", "copy"},
    {"createheads|createqkvheads|concatheads|concatenateheads|tosharded|shardedto|q::forceformat", "copy"},

    // ggml, of llama.cpp; the mixers of state-space models; nvFuser.
    {"^mul_mat_", "matmul"},
    {"^k_get_rows|^k_set_rows", "index"},
    {"^k_bin_bcast|^unary_op_kernel|^unary_gated_op_kernel|^scale_f32", "elementwise"},
    {"^l2_norm_f32", "norm"},
    {"^ssm_conv", "convolution", kOrdinary},
    {"gated_delta|^ssm_scan", "reduction"},
    {"nvfuser_*persistent", "reduction"},

    // XLA's categories.
    {"^loop fusion|^non-fusion elementwise", "elementwise"},
    {"^output fusion", "matmul"},
    {"^data formatting", "copy"},

    // What MTIA, Tenstorrent's device log, QNN's basic profile and Nsight record in place of kernels.
    {"^cuda graph |^pe_exe$|^remote$|^merge$|^program |^inference$|^graph execute$", "graph"},

    // Words that any library may use.
    {"attention|attn|sdpa", "attention"},
    {"kvcache|kv_cache", "kv_cache"},
    {"rmsnorm|rms_norm", "rms_norm"},
    {"layernorm|layer_norm|rowwisemoments|gammabeta|ln_fwd|ln_bwd", "layer_norm"},
    {"batchnorm|batch_norm", "batch_norm"},
    {"groupnorm|group_norm", "group_norm"},
    {"instancenorm|instance_norm", "instance_norm"},
    {"softmax", "softmax"},
    {"rotary|rope_|_rope|ropekernel", "rotary"},
    {"embedding|lookuptable", "embedding"},
    {"adam|sgd|momentum|adagrad", "optimizer"},
    {"nll_loss|nllloss|cross_entropy|crossentropy", "loss"},
    {"pool", "pool"},
    {"sort|topk|top_k", "sort"},
    {"act_and_mul|silu_and_mul|swiglu", "swiglu"},
    {"dropout|genbitmask", "dropout"},
    {"quant", "quantize"},
    {"gelu", "gelu"},
    {"relu", "relu"},
    {"silu", "silu"},
    {"reduce|reduction|scan|argmax|cumsum|lpnorm|sampling|histogram|cub::", "reduction"},
    {"transpose|permute", "transpose"},
    {"concat", "concat"},
    {"slice|split", "slice"},
    {"gather|scatter|index", "index"},
    {"upsample|interp|resize", "resize"},
    {"copy|memcpy|reshape|reorder|padding|transdata", "copy"},
    {"fill|memset", "fill"},
    {"elementwise|eltwise|pointwise|foreach|activation|scalepackedtensor|op_tensor|optensor|^loop_*fusion|^wrapped_|"
     "^fusion|axpy", "elementwise"},
    {"^add_", "add"},
    // A log of QNN has only the names that a model gives its layers.
    {"^conv1|^conv2|^conv3|_conv1|_conv2|_conv3|_conv$", "convolution"},
};

// What Inductor and XLA generate.
constexpr KernelRow kGeneratedRows[] = {{"^triton_poi_|^triton_red_|^triton_per_|^triton_tem_|^triton_for_|^triton_spl_|"
                                         "^triton_$|^triton__|^loop_*fusion|^input_*fusion|^wrapped_|^fusion"}};

// Words for the instructions that a kernel uses, which overrule its row.
constexpr KernelRow kInstructionRows[] = {
    {"reducesplitk|splitkreduce", "", kUnstated},
    {"_ffma|simt|naive_conv", "", kOrdinary},
    // NVIDIA's by their shapes from Volta to Ampere, then by name up to Blackwell; then AMD's.
    {"h884|s884|d884|h1688|s1688|c1688|i8816|i8832|16816|i16832|hmma|_imma|wmma|gmma|_umma|tcgen05|_tensorop|"
     "mmatensorop|xmma_|mfma|xdlops|_xdl_|_gtcx", "", kMatrix},
};

constexpr struct {
  std::string_view patterns;
  std::string_view type;
} kKernelTypeRows[] = {
    {"bf16|bfloat16|cijk_*_bbs_|cijk_*_b_bs_", "bfloat16"},
    {"f16|fp16|float16|half|hgemm|h884|h1688|cijk_*_hhs_", "float16"},
    {"tf32|xf32|s1688|cijk_*_s_mx_", "tf32"},
    {"_sgemm|scudnn|cijk_*_sb_", "float32"},
};

constexpr struct {
  std::string_view patterns;
  std::string_view op;
  CopyPath path;
} kCopyRows[] = {
    {"memset|fill", kMemsetOp, CopyPath::kSameSide},
    {"pageable", kMemcpyOp, CopyPath::kPageable},
    {"htod*pinned|dtoh*pinned", kMemcpyOp, CopyPath::kPinned},
    {"htod|dtoh|h2d|d2h|hosttodevice|devicetohost|host_to_device|device_to_host", kMemcpyOp, CopyPath::kHost},
    {"dtod|ptop|htoh|d2d|devicetodevice|device_to_device", kMemcpyOp, CopyPath::kSameSide},
};
// clang-format on

// An NPU's kernel may bear the name of its operator. CANN's is "aclnnMatmul_MatMulCommon_MatMulV2": the call that
// launched it, its implementation and its type.
SpanClass operator_named_by(std::string_view kernel) {
  if (kernel.find_first_of(" <(") != kernel.npos) return {};
  const std::string_view type = kernel.starts_with("aclnn") ? kernel.substr(kernel.rfind('_') + 1) : kernel;
  // PyTorch's "select" takes a slice, and an NPU's chooses between two values.
  return operator_class(type.starts_with("Select") ? "where" : type);
}

}  // namespace

SpanClass kernel_class(std::string_view name) {
  // A template's name starts with its return type.
  const KernelRow* row = first_match<kKernelRows>(name.substr(name.starts_with("void ") ? 5 : 0));
  SpanClass found = operator_named_by(name);
  const bool row_communicates = row != nullptr && operator_class(row->op).family == Family::kCommunication;
  // A kernel that is called "MemSet" is still a kernel.
  if (found.op == kMemcpyOp || found.op == kMemsetOp) found = {};
  if (row != nullptr && (found.op.empty() || row_communicates)) found = operator_class(row->op);
  if (found.family == Family::kCommunication) {
    const std::string_view operation = found.op == family_name(found.family) ? collective_operation_in(name) : "";
    if (!operation.empty()) found.op = operation;
    return found;
  }

  const KernelRow* stated = first_match<kInstructionRows>(name);
  if (stated == nullptr) stated = row;
  if (stated != nullptr && stated->cores != kUnstated) {
    found.uses_matrix_unit = stated->cores == kMatrix;
    found.multiplies = is_matrix_family(found.family);
  }
  if (first_match<kGeneratedRows>(name) != nullptr) found.work = HostWork::kCompiledCode;
  if (const auto* typed = first_match<kKernelTypeRows>(name)) found.data_type = typed->type;
  return found;
}

SpanClass copy_class(std::string_view name) {
  const auto* row = first_match<kCopyRows>(name);
  if (row == nullptr) return {.family = Family::kCopy, .op = kMemcpyOp};
  return {.family = Family::kCopy, .op = row->op, .copy_path = row->path};
}

}  // namespace opscope
