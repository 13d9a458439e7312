#include "views/advice/run_traits.h"

#include <algorithm>

#include "analysis/time/passes.h"

namespace opscope {

std::string RunTraits::how_to_fuse() const {
  if (is_compiled) return " This code is compiled already, so look for what the compiler left out, or write a kernel.";
  return is_pytorch ? " torch.compile does that." : "";
}

RunTraits traits_of(const Scope& scope, const std::vector<SpanId>& device_work) {
  const Profile& profile = scope.profile();
  const std::vector<SpanClass>& classes = profile.timeline.classes;
  const std::string& platform = profile.hardware.platform;
  const Interval whole = scope.steps_or_whole().empty() ? Interval() : scope.steps_or_whole().front().host;
  return {.is_pytorch = profile.framework == "PyTorch",
          .is_on_gpu = !device_work.empty() && (platform.empty() || platform == "CUDA" || platform == "ROCm"),
          .replays_graphs = std::ranges::count(classes, CallRole::kGraphLaunch, &SpanClass::role) > 0,
          .is_compiled = std::ranges::count(classes, HostWork::kCompiledCode, &SpanClass::work) > 0,
          .accumulates_gradients = scope.has_steps() && backward_passes(profile.timeline, whole).size() > 1};
}

}  // namespace opscope
