#include "model/cycles.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace opscope {
namespace {

class CycleClock {
 public:
  CycleClock(const std::string& file, double megahertz) : file_(file), megahertz_(megahertz) {}

  void convert(Nanos& time) const {
    if (time == kUnknown) return;
    const long double nanos = static_cast<long double>(time) * 1000 / megahertz_;
    if (std::abs(nanos) > kLatestTime) {
      throw FileError(file_, fmt::format("at {} MHz its times are too long to hold", megahertz_));
    }
    time = std::llround(nanos);
  }
  void convert(Interval& window) const {
    convert(window.start);
    convert(window.end);
  }

  void convert(Spans& spans) const {
    for (const SpanId id : spans.all()) {
      Interval window = spans.interval(id);
      const bool is_all_its_own = spans.self_time[id] == spans.duration[id];
      convert(window);
      convert(spans.self_time[id]);
      spans.start[id] = window.start;
      spans.duration[id] = window.length();
      spans.self_time[id] = is_all_its_own ? window.length() : std::min(spans.self_time[id], window.length());
    }
  }

  void convert(MemorySpace& space) const {
    for (std::vector<Allocation>* blocks : {&space.allocations, &space.reservations}) {
      for (Allocation& block : *blocks) {
        convert(block.allocated_at);
        convert(block.freed_at);
      }
    }
    for (MemoryLevel& level : space.levels) convert(level.time);
    for (Refusal& refusal : space.refusals) convert(refusal.time);
  }

 private:
  const std::string& file_;
  double megahertz_;
};

}  // namespace

void apply_clock(Profile& profile, double megahertz) {
  const CycleClock clock(profile.file, megahertz);
  Timeline& timeline = profile.timeline;
  clock.convert(timeline.spans);
  clock.convert(timeline.extent);
  for (Step& step : timeline.steps) clock.convert(step.window);
  for (StageMark& mark : timeline.stage_marks) clock.convert(mark.window);
  for (Counter& counter : timeline.counters) {
    for (Nanos& time : counter.time) clock.convert(time);
  }
  for (MemorySpace& space : profile.memory) clock.convert(space);
  profile.counts_cycles = false;
  profile.clock_mhz = megahertz;
}

}  // namespace opscope
