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
  static const std::vector<View> kViews = {
      summary_view(),   advise_view(),        kernels_view(),  ops_view(),         sources_view(),
      layers_view(),    serving_view(),       steps_view(),    stages_view(),      idle_view(),
      roofline_view(),  critical_path_view(), whatif_view(),   distributed_view(), cluster_view(),
      memory_view(),    compare_view(),       numerics_view(), perf_view(),        buffers_view(),
      operation_view(), noc_view(),           topology_view(), npu_view(),         graph_view(), hang_view(), counters_view(),
  };
  return kViews;
}

const View* find_view(std::string_view name) {
  const auto found = std::ranges::find(all_views(), name, &View::name);
  return found == all_views().end() ? nullptr : &*found;
}

}  // namespace opscope
