#include "views/list/views.h"

#include <algorithm>

#include "views/advice/advise.h"
#include "views/advice/whatif.h"
#include "views/cluster/cluster.h"
#include "views/cluster/distributed.h"
#include "views/compare/compare.h"
#include "views/graph/graph.h"
#include "views/graph/npu.h"
#include "views/hang/hang.h"
#include "views/memory/buffers.h"
#include "views/memory/memory.h"
#include "views/memory/operation.h"
#include "views/numerics/numerics.h"
#include "views/serving/layers.h"
#include "views/serving/serving.h"
#include "views/summary/summary.h"
#include "views/tenstorrent/chips.h"
#include "views/tenstorrent/noc.h"
#include "views/tenstorrent/perf.h"
#include "views/time/counters.h"
#include "views/time/critical_path.h"
#include "views/time/idle.h"
#include "views/time/kernels.h"
#include "views/time/ops.h"
#include "views/time/roofline.h"
#include "views/time/sources.h"
#include "views/time/stages.h"
#include "views/time/steps.h"

namespace opscope {

const std::vector<View>& all_views() {
  static const std::vector<View> kViews = [] {
    std::vector<View> views;
    const auto add = [&](std::string_view question, std::initializer_list<View> answers) {
      for (const View& view : answers) views.emplace_back(view).question = question;
    };
    add("What is wrong?", {summary_view(), advise_view(), whatif_view(), compare_view()});
    add("Where does time go?", {kernels_view(), ops_view(), sources_view(), steps_view(), stages_view(), idle_view(),
                                roofline_view(), critical_path_view(), layers_view(), serving_view(), counters_view()});
    add("Which rank is it?", {distributed_view(), cluster_view(), hang_view()});
    add("Where does memory go?", {memory_view(), buffers_view(), operation_view()});
    add("Are the numbers right?", {numerics_view()});
    add("What runs on the chip?", {graph_view(), npu_view(), perf_view(), noc_view(), topology_view()});
    return views;
  }();
  return kViews;
}

const View* find_view(std::string_view name) {
  const auto found = std::ranges::find(all_views(), name, &View::name);
  return found == all_views().end() ? nullptr : &*found;
}

}  // namespace opscope
