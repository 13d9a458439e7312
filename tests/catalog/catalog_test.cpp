#include <gtest/gtest.h>

#include "catalog/devices.h"
#include "catalog/host_calls.h"
#include "catalog/kernels.h"
#include "catalog/operators.h"

namespace opscope::test {
namespace {

using enum Family;

TEST(Catalog, KnowsAKernelOfEachLibrary) {
  const std::pair<std::string_view, Family> kernels[] = {
      {"nvjet_tst_128x256_64x4_2x1_v_bz_coopA_TNN", kMatmul},
      {"void cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_relu_bf16_64x64_64x4_tn_align8>", kMatmul},
      {"Cijk_Alik_Bljk_BBS_BH_MT256x256x64_MI16x16x1_SN", kMatmul},
      {"sm90_xmma_fprop_implicit_gemm_bf16bf16_bf16f32_f32_nhwckrsc_nhwc", kConvolution},
      {"igemm_fwd_gtcx3_nhwc_bf16_bx0_ex1", kConvolution},
      {"void flash::flash_fwd_kernel<Flash_fwd_kernel_traits<128, 128, 64, 4>>", kAttention},
      {"void flashinfer::BatchDecodeWithPagedKVCacheKernel<2, 1, 8>", kAttention},
      {"fused_moe_kernel", kMoe},
      {"aiter::fmoe_bf16_pertokenFp8_g1u1_vs_silu_1tg_32x512", kMoe},
      {"void deep_ep::intranode::dispatch<8, 768>", kCommunication},
      {"oneccl_allreduce_small", kCommunication},
      {"triton_poi_fused_add_all_reduce_0", kElementwise},
      {"triton_red_fused_native_layer_norm_1", kNorm},
      {"void phi::funcs::VectorizedBroadcastKernel<AddFunctor<float>>", kElementwise},
      {"aclnnMatmul_MatMulCommon_MatMulV2", kMatmul},
      {"MoeDistributeDispatchV2", kCommunication},
      {"LayerNormDeviceOperation", kNorm},
      {"q::ConvLayer_s1.opt", kConvolution},
      {"void mul_mat_vec_q<(ggml_type)13, 1, false, false>(void const*, void const*)", kMatmul},
      {"void k_get_rows_float<float, float>(float const*, int const*, float*)", kCopy},
      {"saxpy(double *, double *, double *, double, int)", kElementwise},
      {"layer4_0_conv2", kConvolution},
      {"my_own", kOther},
  };
  for (const auto& [name, family] : kernels)
    EXPECT_EQ(family_name(kernel_class(name).family), family_name(family)) << name;
}

TEST(Catalog, KnowsTensorCoresByTheLibrariesNames) {
  for (const char* name : {
           "volta_fp16_s884gemm_fp16_128x64_ldg8_f2f_nn",
           "ampere_bf16_s16816gemm_bf16_128x256_ldg8_f2f_stages_64x3_tn",
           "sm80_xmma_fprop_implicit_gemm_tf32f32_tf32f32_f32_nhwckrsc_nhwc_tilesize128x128x16_tensor16x8x8",
           "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_warpgroupsize1x1x1",
           "nvjet_tst_128x256_64x4_2x1_2cta_v_bz_TNT",
           "void pytorch_flash::flash_fwd_kernel<pytorch_flash::Flash_fwd_kernel_traits<64, 128>>(Params)",
           "fmhaSm100aKernel_QkvE4m3OBfloat16H64PagedKvCausal",
           "Cijk_Ailk_Bljk_BBS_BH_MT128x128x64_MI16x16x16x1_SN",
           "igemm_fwd_gtcx3_nhwc_bf16_bx0_ex1",
           "_ZN2ck16tensor_operation6device39kernel_grouped_conv_fwd_xdl_cshuffle_v3",
       }) {
    EXPECT_TRUE(kernel_class(name).uses_matrix_unit.value_or(false)) << name;
  }
  for (const char* name : {
           "volta_sgemm_128x64_nt",
           "sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize32x32x8_stage3_warpsize1x2x1_ffma_aligna4",
           "void cutlass::Kernel2<cutlass_80_simt_sgemm_128x32_8x5_nn_align1>(Params)",
           "void flash_fwd_splitkv_combine_kernel<Traits>(Params)",
           "void vllm::reshape_and_cache_flash_kernel<__hip_bfloat16>()",
           "Cijk_Ailk_Bljk_SB_MT64x64x8_SN_MIAV0",
           "SubTensorOpWithScalar1d",
           "void at::native::elementwise_kernel<at::native::BinaryTensorOpScalarFunctor<float>>(int)",
           "void at::native::sigmoid_digamma_kernel(int)",
       }) {
    EXPECT_FALSE(kernel_class(name).uses_matrix_unit.value_or(false)) << name;
  }
}

TEST(Catalog, GivesEveryFrameworksOperatorOneName) {
  for (const std::string_view name :
       {"aten::addmm", "matmul dygraph", "MatmulGradNode", "MatMulV2", "MatmulDeviceOperation", "FullyConnected"})
    EXPECT_EQ(operator_class(name).op, "matmul") << name;
}

TEST(Catalog, TellsWhatARuntimeCallDoes) {
  EXPECT_EQ(runtime_call_class("cudaStreamSynchronize").role, CallRole::kSynchronize);
  EXPECT_EQ(runtime_call_class("hipMemcpyWithStream").role, CallRole::kBlocking);
  EXPECT_EQ(runtime_call_class("cudaMemcpyAsync").role, CallRole::kOther);
  EXPECT_EQ(runtime_call_class("cuMemSetAccess").work, HostWork::kMapping);
}

TEST(Catalog, TellsTheFormsOfADeviceApart) {
  const auto name_of = [](const char* name, int64_t gibibytes) {
    return peaks_of({.name = name, .memory_bytes = gibibytes << 30}).value_or(DevicePeaks()).name;
  };
  EXPECT_EQ(name_of("NVIDIA GH200 480GB", 95), "GH200");
  EXPECT_EQ(name_of("NVIDIA GH200 144G HBM3e", 142), "GH200-141GB");
  EXPECT_EQ(name_of("NVIDIA H20-3e", 139), "H20-141GB");
  EXPECT_EQ(name_of("NVIDIA A800-SXM4-80GB", 79), "A800-SXM-80GB");
  EXPECT_EQ(name_of("NVIDIA GeForce RTX 4090", 24), "RTX-4090");
  EXPECT_EQ(name_of("NVIDIA GeForce RTX 4090 Laptop GPU", 16), "");
  const double rate = *peaks_of({.cores = 20, .vector_cores = 40, .clock_mhz = 1650})->flops_per_second("bfloat16");
  EXPECT_NEAR(rate / (20 * 1650e6 * 2 * 4096), 1, 1e-3);
}

}  // namespace
}  // namespace opscope::test
