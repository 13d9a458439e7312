#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "model/graph.h"
#include "views/advice/cases.h"
#include "views/advice/rules.h"

namespace opscope {
namespace {

// Operators that one of CANN's passes makes into one kernel. The names are those that msprof-analyze lists.
struct FusionPass {
  std::string_view name;
  std::string_view operators;  // Separated by spaces; "|" gives a choice, and capitals name one of kOperatorSets.
  // "02 12": the third operator reads the first and the second. Where empty, each reads the one before it.
  std::string_view edges;
};

constexpr auto kOperatorSets = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"MATMUL", "matmul|matmulv2|batchmatmul|batchmatmulv2"},
    {"ELEMENTWISE", "relu|pow|add|sub|mul|div|abs|ceil|log|sqrt|exp|leakyrelu"},
    {"DECONVOLUTION", "conv2dbackpropinputd|conv2dtransposed|deconvolution"},
});

// Larger patterns come first, since an operator goes to the first pass that takes it.
constexpr auto kFusionPasses = std::to_array<FusionPass>({
    {"FlashAttentionFusionPass", "MATMUL mul transdata softmax|softmaxv2 MATMUL"},
    {"TbeConv2dAddRelu6MulMulFusionPass", "conv2d|depthwiseconv2d add relu6 mul mul"},
    {"TbeConv2dAddClipMulDivFusionPass", "conv2d add clip mul div"},
    {"FlashAttentionFusionPass", "MATMUL mul softmax|softmaxv2 MATMUL"},
    {"TbeConvSigmoidMulQuantFusionPass", "conv|conv2d sigmoid mul quant|ascendquant", "01 02 12 23"},
    {"TbeConv2dAddClipMulDivFusionPass", "conv2d add clip mul"},
    {"BatchMatMulReduceMeanFusionPass", "MATMUL add relu reducemean"},
    {"ZBNupdateReluV2Conv2DBNreducePass", "bntrainingupdate reluv2 conv2d bntrainingreduce"},
    {"StridedSliceConcatFusionPass", "stridedsliced stridedsliced concatd", "02 12"},
    {"TbeDwTransdataFusionPass", "transdata transdata conv2dbackpropfilter", "02 12"},
    {"TbeDxTransdataFusionPass", "transdata transdata conv2dbackpropinput", "02 12"},
    {"BMMStridedSliceDGeluFusionPass", "MATMUL stridedsliced relu"},
    {"BMMConfusionTransposeDFusionPass", "MATMUL confusiontransposed relu"},
    {"TbeConv3dDxElemwisePass", "conv3dbackpropinput addn leakyrelugrad"},
    {"MatMulDropoutDoMaskV3dFusionPass", "matmul dropoutdomaskv3d add"},
    {"BatchMatMulDropoutDoMaskV3dFusionPass", "batchmatmul dropoutdomaskv3d add"},
    {"Conv2DAddGroupNormFusionPass", "conv2d add groupnorm"},
    {"BatchMatmulV2ReduceFusionPass", "batchmatmulv2 cast reducesumd"},
    {"CastReluCastFusionPass", "cast relu cast"},
    {"ConvCastFusionPass", "conv2d transdata cast"},
    {"TbeAippConvReluMaxpoolingFusion", "conv2d ELEMENTWISE maxpool|maxpoolv3"},
    {"TbeConvDoubleInFusionPass", "conv2d ELEMENTWISE ELEMENTWISE"},
    {"BMMConfusionTransposeDFusionPass", "MATMUL confusiontransposed"},
    {"MatMulBiasAddFusionPass", "MATMUL biasadd|add"},
    {"BatchMatmulV2ReduceFusionPass", "batchmatmulv2 reducesumd"},
    {"MatmulReduceSumUbFusion", "batchmatmul reducesum"},
    {"RMSnormAddFusionPass", "rmsnorm add"},
    {"ZConcatv2dFusionPass", "concatv2d concatv2d"},
    {"PadDepthwiseConv2dFusionPass", "padd depthwiseconv2d"},
    {"PadConv2dFusionPass", "padd|paddv3 conv2d"},
    {"ConvBatchnormFusionPass", "conv2d|conv3d|depthwiseconv2d batchnorm"},
    {"Conv2DTransposeBatchnormFusionPass", "conv2dtranspose batchnorm|bninference"},
    {"AConv2dMulFusion", "conv2d|conv3d mul"},
    {"TBEConvAddFusion", "conv2d|conv3d add"},
    {"ConvCastFusionPass", "conv2d cast"},
    {"Conv2DbpInputBiasAddFusionPass", "conv2dbackpropinput biasadd"},
    {"Conv3DbpInputBiasAddFusionPass", "conv3dbackpropinputd biasadd"},
    {"AFullyConnectionReshapePass", "fullyconnection reshape"},
    {"GemmTransFusionPass", "transpose gemm"},
    {"Resnet50DbnDwFusionPass", "bntrainingreducegrad conv2dbackpropfilterd"},
    {"TbeConv2DReluv2Pass", "conv2d reluv2"},
    {"ConvClipByValueFusionPass", "conv2d ELEMENTWISE"},
    {"TbeConv3dElemwisePass", "conv3d ELEMENTWISE"},
    {"TbeBatchMatMulElementWiseFusionPass", "batchmatmul|gemm ELEMENTWISE"},
    {"ATbeMatMulElemwiseFusionPass", "matmul ELEMENTWISE"},
    {"TbeFullyconnectionElemwiseDequantFusionPass", "fullyconnection ELEMENTWISE"},
    {"TbeConv2DBackpropElemwiseFusionPass", "DECONVOLUTION add|relugradv2"},
    {"TbeDxElemwisePass", "DECONVOLUTION leakyrelu|prelu"},
    {"TbeConv2dBackpropRequantFusionPass", "DECONVOLUTION ascendrequant"},
    {"TbeConv2DBackpropDequantFusionPass", "DECONVOLUTION ascenddequant"},
    {"ASplitConv2dConcatPass", "MATMUL cast"},
    {"TbeConv3dDxElemwisePass", "conv3dbackpropinput leakyrelugrad"},
    {"MatmulConfusiontransposeUbFusion", "matmul matmultranspose"},
    {"BatchMatmulConfusiontransposeUbFusion", "batchmatmul batchmatmultranspose"},
    {"TbeReduceElemwiseFusionPass", "ELEMENTWISE commreduce"},
    {"TbeReadSelectEltwiseFusionPass", "readselect ELEMENTWISE"},
    {"TbeEltwiseWriteSelectFusionPass", "ELEMENTWISE writeselect"},
    {"TbeConvBnreduceFusionPass", "convolution bnreduce"},
    {"TbeBnupdateEltwiseFusionPass", "bnupdate ELEMENTWISE"},
    {"TbeEltwiseFusionPass", "ELEMENTWISE ELEMENTWISE"},
    {"TbeEltwiseCastFusionPass", "relu|add|mul|sqrt cast"},
    {"TbeEltwiseCastFusionPass", "cast relu|add|mul|sqrt"},
    // These replace one operator by others that are faster or that fuse.
    {"ConvToFullyConnectionFusionPass", "conv"},
    {"AvgPoolV2GradFusionPass", "avgpoolv2grad"},
    {"DropOutDoMaskFusionPass", "dropoutdomaskv3d"},
    {"ConvCastFusionPass", "splitv"},
    {"AInplaceAddFusionPass", "inplaceadd"},
    {"AInplaceSubFusionPass", "inplacesub"},
    {"AInplaceUpdateFusionPass", "inplaceupdate"},
});

class FusionFinder {
 public:
  using Match = std::vector<GraphNodeId>;  // A node for each operator of the pass.

  explicit FusionFinder(const Graph& graph)
      : readers_(graph.nodes.size()), sources_(graph.nodes.size()), is_taken_(graph.nodes.size()) {
    const GraphLinks links(graph);
    for (GraphNodeId id = 0; id < graph.nodes.size(); ++id) {
      std::erase(types_.emplace_back(lower(graph.nodes[id].op)), '_');
      if (graph.nodes[id].outputs.empty()) continue;
      for (const GraphNodeId reader : links.consumers[graph.nodes[id].outputs.front()]) {
        if (readers_[id].insert(reader).second) sources_[reader].push_back(id);
      }
    }
  }

  std::vector<Match> take(const FusionPass& pass) {
    pattern_.clear();
    for (const std::string_view word : split(pass.operators, ' ')) {
      const auto* set = std::ranges::find(kOperatorSets, word, &std::pair<std::string_view, std::string_view>::first);
      if (pass.edges.empty() && !pattern_.empty()) pattern_.back().readers.push_back(pattern_.size());
      pattern_.push_back({split(set == kOperatorSets.end() ? word : set->second, '|')});
    }
    for (const std::string_view edge : split(pass.edges, ' ')) {
      if (!edge.empty()) pattern_[edge[0] - '0'].readers.push_back(edge[1] - '0');
    }
    std::vector<Match> matches;
    Match match(pattern_.size());
    for (GraphNodeId last = 0; last < types_.size(); ++last) {
      if (!place(last, pattern_.size() - 1, match)) continue;
      for (const GraphNodeId id : match) is_taken_[id] = true;
      matches.push_back(match);
    }
    return matches;
  }

 private:
  struct PatternNode {
    std::vector<std::string_view> types;
    std::vector<size_t> readers;  // They come later in the pattern. Only its last node has none.
  };

  // Puts the node at `index` of a match whose later places are filled, and then fills the earlier ones.
  bool place(GraphNodeId id, size_t index, Match& match) const {
    const PatternNode& wanted = pattern_[index];
    if (is_taken_[id] || std::ranges::count(wanted.types, types_[id]) == 0 ||
        std::count(match.begin() + static_cast<ptrdiff_t>(index) + 1, match.end(), id) > 0)
      return false;
    // What others read too must be written out in any case.
    const auto reads_it = [&](size_t reader) { return readers_[id].contains(match[reader]); };
    if (!wanted.readers.empty() &&
        (readers_[id].size() != wanted.readers.size() || !std::ranges::all_of(wanted.readers, reads_it)))
      return false;
    match[index] = id;
    return index == 0 || std::ranges::any_of(sources_[match[pattern_[index - 1].readers.front()]],
                                             [&](GraphNodeId source) { return place(source, index - 1, match); });
  }

  std::vector<std::string> types_;
  std::vector<std::set<GraphNodeId>> readers_;  // Of each node's first output.
  std::vector<std::vector<GraphNodeId>> sources_;
  std::vector<bool> is_taken_;
  std::vector<PatternNode> pattern_;
};

// Fused, they still take as long as the longest of their kernels.
Verdict check_fusion_passes(const RuleContext& run, const Limits& /*limits*/) {
  if (!run.profile().graph) {
    return not_checked(
        "It needs a dump of the GE graph. In graph mode, set DUMP_GE_GRAPH=2 and put the ge_proto_*_Build.txt files "
        "beside the profile.");
  }
  const Graph& graph = *run.profile().graph;
  std::map<std::string_view, Nanos> times;
  for (const SpanId id : run.device_work()) times[run.profile().name_of(id)] += run.spans().duration[id];
  Table cases{.columns = {{"pass", Unit::kText, "Fusion pass"},
                          {"types", Unit::kText, "Operators"},
                          {"name", Unit::kText, "First node", kSpanName},
                          {"time_ns", Unit::kNanos, "Time", kAdditive}}};
  FusionFinder finder(graph);
  Nanos spare = 0;
  for (const FusionPass& pass : kFusionPasses) {
    for (const FusionFinder::Match& match : finder.take(pass)) {
      std::vector<std::string> types;
      Nanos total = 0, longest = 0;
      for (const GraphNodeId id : match) {
        types.push_back(graph.nodes[id].op);
        total += times[graph.nodes[id].name];
        longest = std::max(longest, times[graph.nodes[id].name]);
      }
      spare += total - longest;
      cases.add_row({pass.name, join(types, pass.edges.empty() ? " → " : ", "), graph.nodes[match.front()].name,
                     total > 0 ? Value(total) : Value()});
    }
  }
  if (cases.rows.empty()) return {};
  cases.sort({descending("time_ns")});
  const Finding finding{
      .title = fmt::format("{} of the compiled graph could be fused, first by {}",
                           counted(std::ssize(cases.rows), "part"), first_case(cases)),
      .advice =
          "Check that these passes are on in the fusion switch file. Where they are, fusion_result.json shows "
          "which matched but did not apply, most often because of a shape or a type.",
      .evidence = {{"chains", cases.rows.size()}}};
  return {{spare > 0 ? run.guessed(finding, spare) : finding}, cases};
}

}  // namespace

std::vector<Rule> ge_rules() {
  return {{.id = "graph.fusion-pass",
           .trigger = "A dump of the compiled GE graph still has operators that a fusion pass takes",
           .platform = kAscend,
           .check = check_fusion_passes}};
}

}  // namespace opscope
