#include "views/time/holdings.h"

#include <fmt/core.h>

#include "base/units.h"
#include "model/graph.h"
#include "model/operator_calls.h"
#include "model/topology.h"
#include "model/traffic.h"
#include "views/memory/peak.h"

namespace opscope {

std::vector<Fact> holdings_of(const Profile& profile) {
  std::vector<Fact> facts;
  const auto add = [&](std::string label, const std::string& what, std::string_view view) {
    facts.push_back({std::move(label), fmt::format("{}; see `opscope {}`", what, view)});
  };
  if (const std::vector<Fact> peak = core_peak_facts(profile); !peak.empty())
    add(peak.front().label, peak.front().text, "buffers");
  if (profile.has(Facet::kDispatches))
    add("Dispatches", counted(std::ssize(profile.operator_calls->calls), "row"), "perf");
  if (const OperatorCalls* costs = profile.operator_calls.get();
      costs != nullptr && costs->order == CallOrder::kSideBySide) {
    add("NPU",
        costs->elapsed ? human_cycles(*costs->elapsed) + " elapsed"
                       : counted(std::ssize(costs->phases), "measured phase"),
        "npu");
  }
  if (!profile.measured_kernels.empty())
    add("Counters", "measured for " + counted(std::ssize(profile.measured_kernels), "kernel call"), "counters");
  if (profile.traffic) add("Traffic", counted(std::ssize(profile.traffic->timelines), "timeline"), "noc");
  if (const Topology* topology = profile.topology.get()) {
    add("Topology",
        fmt::format("{} and {}", counted(std::ssize(topology->chips), "chip"),
                    counted(std::ssize(topology->links), "link")),
        "topology");
  }
  if (const Graph* graph = profile.graph.get()) {
    add("Graph",
        fmt::format("{} and {}", counted(std::ssize(graph->nodes), "node"),
                    counted(std::ssize(graph->tensors), "tensor")),
        "graph");
    for (const auto& [label, text] : profile.has(Facet::kTimeline) ? GraphAttributes() : profile.properties)
      facts.push_back({label, text});
  }
  return facts;
}

}  // namespace opscope
