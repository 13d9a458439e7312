#include "readers/ascend/assembly.h"

#include <algorithm>

#include "model/classify.h"
#include "readers/ascend/collectives.h"
#include "readers/ascend/host.h"
#include "readers/ascend/memory.h"
#include "readers/ascend/ranges.h"
#include "readers/ascend/settings.h"
#include "readers/ascend/steps.h"
#include "readers/ascend/tasks.h"
#include "readers/pytorch/stages.h"

namespace opscope::ascend {
namespace {

constexpr Problem kFromStepTable{"ascend.no_kernels",
                                 "No file lists this rank's kernels. Its totals are the profiler's own step table, "
                                 "which leaves out copies; add kernel_details.csv or the database for the rest."};
constexpr Problem kOnlyCollectives{"ascend.no_kernels",
                                   "No file lists this rank's kernels, so its compute and idle time are unknown. Open "
                                   "the whole folder of the capture."};

// Times since 1970 are this large; 2023's msprof counted from boot.
constexpr Nanos kEarliestUnixTime = Nanos{1'000'000'000} * 1'000'000'000;

// The device is not the rank, and only some of the files name it.
void find_device(Capture& capture) {
  const auto offer = [&](std::optional<int64_t> device) {
    if (!capture.device && device != kUnknown) capture.device = device;
  };
  const auto named = std::ranges::find_if(capture.tasks, [](const Task& task) { return task.device != kUnknown; });
  if (named != capture.tasks.end()) capture.device = named->device;
  for (const ReportedStep& step : capture.profile.reported_steps) offer(step.device);
  for (const MemorySpace& space : capture.profile.memory) offer(space.device);
  if (!capture.blocks.empty()) offer(capture.blocks.front().device);
  if (capture.profile.hardware.devices.size() == 1) offer(capture.profile.hardware.devices.front().id);
}

void describe_source(Capture& capture) {
  Profile& profile = capture.profile;
  profile.format = "ascend";
  profile.hardware.platform = "Ascend";
  for (const Track& track : profile.timeline.tracks) {
    if (track.device) device_with_id(*track.device, profile);
  }
  if (profile.timeline.extent.start > kEarliestUnixTime) profile.timeline.clock_origin = 0;
  for (Counter& counter : profile.timeline.counters) {
    const StringId name = capture.builder.process_name(counter.process);
    if (name != StringId::kEmpty) counter.process = name;
  }
  profile.recording_hints = {
      {Facet::kOperators,
       "add ProfilerActivity.CPU to the profiler's activities, and open the whole *_ascend_pt folder"},
      {Facet::kDeviceWork,
       "add ProfilerActivity.NPU to the profiler's activities, and open the whole *_ascend_pt folder"},
      {Facet::kShapes, "pass record_shapes=True to torch_npu.profiler.profile, and use ProfilerLevel.Level1"},
      {Facet::kStacks, "pass with_stack=True to torch_npu.profiler.profile"},
      {Facet::kModules, "pass with_modules=True to torch_npu.profiler.profile"},
      {Facet::kMemory, "pass profile_memory=True to torch_npu.profiler.profile, and open the whole *_ascend_pt folder"},
      {Facet::kCollectives, "profile a distributed job with ProfilerLevel.Level1"},
  };
}

}  // namespace

void assemble(Capture& capture) {
  Profile& profile = capture.profile;
  profile.warnings.set_file(profile.file);
  const auto any_task = [&](SpanKind kind) { return std::ranges::count(capture.tasks, kind, &Task::kind) > 0; };
  const bool computed = std::ranges::any_of(profile.reported_steps, [](const auto& step) { return step.compute > 0; });
  const bool has_other_side = !capture.tasks.empty() || !capture.host_tracks.empty();
  profile.lacks_kernels = !any_task(SpanKind::kCompute) && (computed || !has_other_side);
  if (profile.lacks_kernels && !profile.reported_steps.empty()) {
    profile.warnings.report(kFromStepTable);
  } else if (profile.lacks_kernels && !capture.calls.empty()) {
    profile.warnings.report(kOnlyCollectives);
  }

  find_device(capture);
  adopt_described_collectives(capture);
  Collectives collectives(capture);
  place_tasks(capture);
  add_device_steps(capture);
  capture.builder.finish({}, [&] {
    refine_operators(capture);
    classify_host_spans(profile);  // Some have changed their kind.
    pytorch::mark_stages(profile);
  });
  cover_steps(profile.timeline);
  collectives.finish();
  finish_metrics(capture);
  finish_memory(capture);
  describe_source(capture);
  profile.communication_log = std::make_shared<CommunicationLog>(std::move(capture.log));
}

}  // namespace opscope::ascend
