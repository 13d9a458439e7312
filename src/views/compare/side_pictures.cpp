#include "views/compare/side_pictures.h"

#include <algorithm>
#include <tuple>

#include "analysis/scope/attribution.h"

namespace opscope {

std::vector<StepBlock> step_blocks(const SideSource& source, const TimedStep& step) {
  constexpr Nanos kBlocksAcross = 600;
  const Timeline& timeline = source.whole.timeline();
  const Spans& spans = timeline.spans;
  const Nanos grain = step.period.length() / kBlocksAcross;
  std::vector<StepBlock> blocks;
  for (const Track& track : timeline.tracks) {
    const bool on_device = track.kind == TrackKind::kStream;
    if (!on_device && track.kind != TrackKind::kThread) continue;
    const size_t first = blocks.size();
    Nanos longest = 0;
    for (const SpanId id : track.spans) {
      if (!step.host.contains(source.whole.anchor(id)) ||
          (!on_device &&
           (source.called[id] != id || (spans.parent[id] != kNoSpan && source.called[spans.parent[id]] != kNoSpan))))
        continue;
      const SpanId named = on_device && source.launcher_of(id) != kNoSpan ? source.launcher_of(id) : id;
      const Interval window = spans.interval(id);
      if (blocks.size() == first || window.end - blocks.back().window.start > grain) {
        blocks.push_back({on_device, "", window});
        longest = -1;
      }
      blocks.back().window = hull(blocks.back().window, window);
      if (window.length() > longest)
        std::tie(blocks.back().name, longest) = std::pair(source.name_of(named), window.length());
    }
  }
  // The host may be steps ahead, so the device's lane starts where the device begins the step.
  Nanos device_start = step.period.start;
  for (const StepBlock& block : blocks) {
    if (block.on_device) device_start = std::min(device_start, block.window.start);
  }
  for (StepBlock& block : blocks) {
    const Nanos origin = block.on_device ? device_start : step.host.start;
    block.window = {block.window.start - origin, block.window.end - origin};
  }
  return blocks;
}

}  // namespace opscope
