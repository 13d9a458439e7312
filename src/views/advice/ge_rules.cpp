#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "base/units.h"
#include "model/graph.h"
#include "views/advice/cases.h"
#include "views/advice/rules.h"

namespace opscope {
namespace {

// A chain of operators that one of CANN's passes makes into one kernel. The names are those that msprof-analyze lists.
struct FusionPass {
  std::string_view name;
  std::string_view chain;  // Separated by spaces; "|" gives a choice, and capitals name one of kOperatorSets.
};

constexpr auto kOperatorSets = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"MATMUL", "matmul|matmulv2|batchmatmul|batchmatmulv2"},
    {"ELEMENTWISE", "relu|pow|add|sub|mul|div|abs|ceil|log|sqrt|exp|leakyrelu"},
    {"DECONVOLUTION", "conv2dbackpropinputd|conv2dtransposed|deconvolution"},
});

// Longer chains come first, since an operator goes to the first pass that takes it.
constexpr auto kFusionPasses = std::to_array<FusionPass>({
    {"FlashAttentionFusionPass", "MATMUL mul transdata softmax|softmaxv2 MATMUL"},
    {"TbeConv2dAddRelu6MulMulFusionPass", "conv2d|depthwiseconv2d add relu6 mul mul"},
    {"TbeConv2dAddClipMulDivFusionPass", "conv2d add clip mul div"},
    {"FlashAttentionFusionPass", "MATMUL mul softmax|softmaxv2 MATMUL"},
    {"BatchMatMulReduceMeanFusionPass", "MATMUL add relu reducemean"},
    {"ZBNupdateReluV2Conv2DBNreducePass", "bntrainingupdate reluv2 conv2d bntrainingreduce"},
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
    {"TbeBatchMatMulElementWiseFusionPass", "batchmatmul ELEMENTWISE"},
    {"ATbeMatMulElemwiseFusionPass", "matmul|gemm ELEMENTWISE"},
    {"TbeFullyconnectionElemwiseDequantFusionPass", "fullyconnection ELEMENTWISE"},
    {"TbeConv2DBackpropElemwiseFusionPass", "DECONVOLUTION add|relugradv2"},
    {"TbeDxElemwisePass", "DECONVOLUTION leakyrelu|prelu"},
    {"TbeConv2dBackpropRequantFusionPass", "DECONVOLUTION ascendrequant"},
    {"TbeConv2DBackpropDequantFusionPass", "DECONVOLUTION ascenddequant"},
    {"TbeEltwiseFusionPass", "ELEMENTWISE ELEMENTWISE"},
    {"TbeEltwiseCastFusionPass", "relu|add|mul|sqrt cast"},
    {"TbeEltwiseCastFusionPass", "cast relu|add|mul|sqrt"},
});

class ChainFinder {
 public:
  explicit ChainFinder(const Graph& graph) : is_taken_(graph.nodes.size()) {
    const GraphLinks links(graph);
    for (const GraphNode& node : graph.nodes) {
      types_.push_back(lower(node.op));
      // What others read too must be written out in any case.
      const bool has_one_reader = !node.outputs.empty() && links.consumers[node.outputs.front()].size() == 1;
      next_.push_back(has_one_reader ? std::optional(links.consumers[node.outputs.front()].front()) : std::nullopt);
    }
  }

  std::vector<std::vector<GraphNodeId>> take(const FusionPass& pass) {
    std::vector<std::vector<std::string_view>> choices;
    for (const std::string_view word : split(pass.chain, ' ')) {
      const auto* set = std::ranges::find(kOperatorSets, word, &std::pair<std::string_view, std::string_view>::first);
      choices.push_back(split(set == kOperatorSets.end() ? word : set->second, '|'));
    }
    std::vector<std::vector<GraphNodeId>> chains;
    for (GraphNodeId first = 0; first < types_.size(); ++first) {
      std::vector<GraphNodeId> chain;
      for (std::optional<GraphNodeId> at = first; at && chain.size() < choices.size(); at = next_[*at]) {
        if (is_taken_[*at] || std::ranges::count(choices[chain.size()], types_[*at]) == 0) break;
        chain.push_back(*at);
      }
      if (chain.size() < choices.size()) continue;
      for (const GraphNodeId id : chain) is_taken_[id] = true;
      chains.push_back(std::move(chain));
    }
    return chains;
  }

 private:
  std::vector<std::string> types_;
  std::vector<std::optional<GraphNodeId>> next_;
  std::vector<bool> is_taken_;
};

// Fused, a chain still takes as long as its longest kernel.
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
  ChainFinder finder(graph);
  Nanos spare = 0;
  for (const FusionPass& pass : kFusionPasses) {
    for (const std::vector<GraphNodeId>& chain : finder.take(pass)) {
      std::vector<std::string> types;
      Nanos total = 0, longest = 0;
      for (const GraphNodeId id : chain) {
        types.push_back(graph.nodes[id].op);
        total += times[graph.nodes[id].name];
        longest = std::max(longest, times[graph.nodes[id].name]);
      }
      spare += total - longest;
      cases.add_row(
          {pass.name, join(types, " → "), graph.nodes[chain.front()].name, total > 0 ? Value(total) : Value()});
    }
  }
  if (cases.rows.empty()) return {};
  cases.sort({descending("time_ns")});
  const Finding finding{
      .title = fmt::format("{} of the compiled graph could be fused, first by {}",
                           counted(std::ssize(cases.rows), "chain"), first_case(cases)),
      .advice =
          "Check that these passes are on in the fusion switch file. Where they are, fusion_result.json shows "
          "which matched but did not apply, most often because of a shape or a type.",
      .evidence = {{"chains", cases.rows.size()}}};
  return {{spare > 0 ? run.guessed(finding, spare) : finding}, cases};
}

}  // namespace

std::vector<Rule> ge_rules() {
  return {{.id = "graph.fusion-pass",
           .trigger = "A dump of the compiled GE graph still has a chain of operators that a fusion pass takes",
           .platform = kAscend,
           .check = check_fusion_passes}};
}

}  // namespace opscope
