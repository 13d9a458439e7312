#include "catalog/operators.h"

#include <absl/container/flat_hash_map.h>

#include <string>

#include "base/text.h"

namespace opscope {
namespace {

struct OperatorRow {
  Family family;
  std::string_view name;
  std::string_view spellings;  // Others, in lower case and without namespace, underscores or the affixes below.
};

// A row that bears its family's name is for what the finer rows do not cover.
// clang-format off
constexpr OperatorRow kOperatorRows[] = {
    {Family::kMatmul, "matmul",
     "mm bmm addmm baddbmm addbmm mv addmv dot dotgeneral einsum linear intmm scaledmm addmmactivation gemm gemmepilogue "
     "batchmatmul fullyconnected fc minimalmatmul quantmatmul quantbatchmatmul weightquantbatchmatmul weightonlylinear "
     "weightint4packmm weightint8packmm rocmunquantizedgemm cutlassscaledmm allgathermatmul matmulreducescatter "
     "matmulallreduce"},
    {Family::kMoe, kGroupedMatmulOp, "groupedmm scaledgroupedmm groupedgemm gmm sparsematmul raggeddot"},
    {Family::kMoe, "moe", "experts moeforwardshared"},
    {Family::kAttention, "attention",
     "scaleddotproductattention scaleddotproductflashattention scaleddotproductflashattentionforcpu "
     "scaleddotproductefficientattention scaleddotproductcudnnattention scaleddotproductattentionmath "
     "scaleddotproductfusedattentionoverrideable scaleddotproductattentiondecode sdpa flashattention flashattn "
     "flashattnvarlen flashattnunpadded efficientattention memoryefficientattention flexattention fusionattention "
     "flashattentionscore promptflashattention increflashattention inferattentionscore pagedattention "
     "unifiedattention unifiedattentionwithoutput"},
    {Family::kConvolution, "convolution",
     "conv conv1d conv2d conv3d convtranspose convtranspose1d convtranspose2d convtranspose3d conv2dtranspose "
     "transposeconv2d convolutiontranspose convolutionoverrideable depthwiseconv2d convdepthwise2d optimizedconvnew "
     "convgeneraldilated conv2dbackpropinput conv2dbackpropfilter conv3dbackpropinput conv3dbackpropfilter"},

    {Family::kNorm, "layer_norm", "addlayernorm layernormalization"},
    {Family::kNorm, "rms_norm", "addrmsnorm"},
    {Family::kNorm, "batch_norm", "batchnormalization bntrainingreduce bntrainingupdate bninfer"},
    {Family::kNorm, kSyncBatchNormOp, ""},
    {Family::kNorm, "group_norm", ""},
    {Family::kNorm, "instance_norm", "instancenormalization"},
    {Family::kNorm, "norm", "lrn"},

    {Family::kElementwise, "add", "adds elementwiseadd addn biasadd addunarysfpu"},
    {Family::kElementwise, "sub", "subs subtract rsub elementwisesub elementwisesubtract subunarysfpu"},
    {Family::kElementwise, "mul", "muls multiply scale elementwisemul elementwisemultiply mulunarysfpu"},
    {Family::kElementwise, "div", "divs divide realdiv truedivide elementwisediv elementwisedivide"},
    {Family::kElementwise, "pow", "pows power square elementwisepow elementwisepower"},
    {Family::kElementwise, "relu", "threshold leakyrelu prelu"},
    {Family::kElementwise, "gelu", "fastgelu"},
    {Family::kElementwise, "silu", "swish"},
    {Family::kElementwise, "swiglu", "siluandmul"},
    {Family::kElementwise, "sigmoid", ""},
    {Family::kElementwise, "tanh", ""},
    {Family::kElementwise, "dropout", "dropoutdomask dropoutgenmask"},
    {Family::kElementwise, "rotary", "rotaryembedding rotaryembeddingllama rotarypositionembedding rotarymul rope"},
    {Family::kElementwise, "quantize", "dequantize quantizelinear dequantizelinear dynamicquant ascendquant"},
    {Family::kElementwise, "fill", "zero zeros ones full zeroslike oneslike fulllike fillconstant fillanylike fillpad"},
    {Family::kElementwise, "elementwise",
     "abs neg exp log log1p sqrt rsqrt reciprocal recip sin cos atan erf floor ceil round sign clamp clampmin clampmax "
     "clip hardtanh hardswish hardsigmoid elu mish softplus addcmul addcdiv lerp maximum minimum eq ne ge gt le lt "
     "equal notequal greater greaterequal less lessequal logicaland logicalor logicalnot bitwiseand bitwiseor "
     "bitwisenot where maskedfill nantonum isnan isinf isfinite tril triu arange range onehot uniform normal "
     "bernoulli binary binaryng unary ternary eltwisebinary eltwiseunary elementwisebinary elementwiseunary "
     "elementwiseneuron"},

    {Family::kReduction, "softmax", "logsoftmax safesoftmax scaledmaskedsoftmax"},
    {Family::kReduction, "sum", "reducesum"},
    {Family::kReduction, "mean", "reducemean"},
    {Family::kReduction, "pool",
     "pool2d pool3d maxpool maxpool2d maxpool2dwithindices avgpool avgpool2d adaptiveavgpool2d poolavg2d poolmax2d "
     "averagepool globalaveragepool"},
    {Family::kReduction, "sort", "argsort topk"},
    {Family::kReduction, "loss", "nllloss crossentropyloss crossentropywithsoftmax softmaxwithcrossentropy mseloss"},
    {Family::kReduction, "reduction",
     "amax amin argmax argmin reducemax reducemin prod var std cumsum accumulation intimg nonzero unique "
     "linalgvectornorm lpnorm pnorm"},

    {Family::kEmbedding, "embedding", "embeddings embeddingbag embeddingdense lookuptable"},
    {Family::kOptimizer, "optimizer", "adam adamw sgd momentum mergedmomentum mergedadam lamb adagrad applyadam applyadamw"},

    {Family::kCommunication, "allreduce", "callreducesum"},
    {Family::kCommunication, "allgather", "allgatherbase allgatherintotensor"},
    {Family::kCommunication, "reducescatter", "reducescatterbase reducescattertensor reducescatterminimal"},
    {Family::kCommunication, "alltoall",
     "alltoallbase alltoallsingle alltoalldispatch alltoallcombine moedistributedispatch moedistributecombine"},
    {Family::kCommunication, "communication", "recordparamcomms"},

    {Family::kCopy, "cast", "typecast"},
    {Family::kCopy, "transpose", "permute"},
    {Family::kCopy, "concat", "cat concatd concatenate stack pack"},
    {Family::kCopy, "slice", "select narrow split chunk stridedslice stridedsliced paddedslice slicewrite"},
    {Family::kCopy, "index",
     "indexselect indexput indexputimpl indexadd gather gatherelements gathernd scatter scatteradd scatterelements"},
    {Family::kCopy, "resize", "upsample interpolate gridsample gridsampler2d"},
    {Family::kCopy, "kv_cache", "reshapeandcache reshapeandcacheflash updatekvcache pagedupdatecache pagedfillcache"},
    {Family::kCopy, kMemcpyOp, ""},
    {Family::kCopy, kMemsetOp, ""},
    {Family::kCopy, "copy",
     "clone contiguous assign reshape pad constantpadnd repeat tile broadcastto asstrided roll flip fold tensormove "
     "transdata move halo reshard tilize untilize tilizewithvalpadding untilizewithunpadding"},

    {Family::kGraph, "graph", ""},
    {Family::kWait, "wait", ""},
};
// clang-format on

// What frameworks put around an operator's own name. So are a number and a version such as "V2" at the end.
constexpr std::string_view kOperatorPrefixes[] = {"aclnn",  "inplace", "global", "npu",    "foreach",
                                                  "native", "cudnn",   "miopen", "mkldnn", "fused"};
constexpr std::string_view kOperatorSuffixes[] = {"deviceoperation", "operation", "op",       "async", "forward",
                                                  "backward",        "grad",      "gradnode", "final"};

std::string without_separators(std::string word) {
  std::erase_if(word, [](char c) { return c == '_' || c == '-'; });
  return word;
}

const absl::flat_hash_map<std::string, const OperatorRow*>& operators_by_spelling() {
  static const auto kBySpelling = [] {
    absl::flat_hash_map<std::string, const OperatorRow*> rows;
    for (const OperatorRow& row : kOperatorRows) {
      rows[without_separators(std::string(row.name))] = &row;
      for (const std::string_view spelling : split(row.spellings, ' ')) rows[std::string(spelling)] = &row;
    }
    return rows;
  }();
  return kBySpelling;
}

// Empty if it has none.
std::string_view without_one_affix(std::string_view word) {
  if (is_digit(word.back())) return word.substr(0, word.size() - 1);
  for (const std::string_view suffix : kOperatorSuffixes) {
    if (word.ends_with(suffix)) return word.substr(0, word.size() - suffix.size());
  }
  for (const std::string_view prefix : kOperatorPrefixes) {
    if (word.starts_with(prefix)) return word.substr(prefix.size());
  }
  return word.ends_with('v') ? word.substr(0, word.size() - 1) : "";
}

}  // namespace

SpanClass operator_class(std::string_view name) {
  constexpr size_t kLongestName = 100;
  name = name.substr(0, name.find(' '));             // Paddle's "matmul dygraph"
  name = name.substr(name.find_last_of(":/.") + 1);  // "aten::mm", "/layer1/Conv", "pd_op.matmul"
  if (name.size() > kLongestName) return {};
  const std::string whole = without_separators(lower(name));
  for (std::string_view word = whole; !word.empty(); word = without_one_affix(word)) {
    const auto found = operators_by_spelling().find(absl::string_view(word.data(), word.size()));
    if (found != operators_by_spelling().end()) return {.family = found->second->family, .op = found->second->name};
  }
  return {};
}

}  // namespace opscope
