#include "analysis/views/views.h"

#include <algorithm>

#include "analysis/advise/advise.h"
#include "analysis/buffers/buffers.h"
#include "analysis/buffers/operation.h"
#include "analysis/cluster/cluster.h"
#include "analysis/compare/compare.h"
#include "analysis/dispatch/perf.h"
#include "analysis/distributed/distributed.h"
#include "analysis/fabric/chips.h"
#include "analysis/fabric/noc.h"
#include "analysis/graph/graph.h"
#include "analysis/idle/idle.h"
#include "analysis/kernels/kernels.h"
#include "analysis/memory/memory.h"
#include "analysis/npu/npu.h"
#include "analysis/numerics/numerics.h"
#include "analysis/ops/ops.h"
#include "analysis/replay/critical_path.h"
#include "analysis/replay/whatif.h"
#include "analysis/roofline/roofline.h"
#include "analysis/stages/stages.h"
#include "analysis/steps/steps.h"
#include "analysis/summary/summary.h"

namespace opscope {

const std::vector<View>& all_views() {
  static const std::vector<View> kViews = {
      summary_view(), advise_view(),   kernels_view(),       ops_view(),    steps_view(),       stages_view(),
      idle_view(),    roofline_view(), critical_path_view(), whatif_view(), distributed_view(), cluster_view(),
      memory_view(),  compare_view(),  numerics_view(),      perf_view(),   buffers_view(),     operation_view(),
      noc_view(),     topology_view(), npu_view(),           graph_view(),
  };
  return kViews;
}

const View* find_view(std::string_view name) {
  const auto found = std::ranges::find(all_views(), name, &View::name);
  return found == all_views().end() ? nullptr : &*found;
}

}  // namespace opscope
