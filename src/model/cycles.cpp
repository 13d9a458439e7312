#include "model/cycles.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "model/operator_calls.h"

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

  // Converts the columns that are described as times, in rows and in the rows that those hold.
  template <bool kIsTime = false, typename Cell>
  void convert_all(Cell& cell) const {
    if constexpr (Described<Cell>) {
      for_each_column<Cell>([&]<typename Column>(const Column& /*column*/) {
        convert_all<Column::kMeasure == Measure::kDuration || Column::kMeasure == Measure::kInstant>(
            Column::cell(cell));
      });
    } else if constexpr (requires { cell.begin(); }) {
      for (auto& item : cell) convert_all<kIsTime>(item);
    } else if constexpr (requires { cell.has_value(); }) {
      if (cell) convert_all<kIsTime>(*cell);
    } else if constexpr (kIsTime) {
      convert(cell);
    }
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
  const auto convert_all = [&](auto&... tables) { (clock.convert_all(tables), ...); };
  convert_all(timeline.steps, timeline.stage_marks, timeline.counters, profile.memory, profile.collectives,
              profile.transfers, profile.reported_steps);
  if (profile.operator_calls) {
    const auto table = std::make_shared<OperatorCalls>(*profile.operator_calls);
    table->in_cycles = true;
    for (OperatorCall& call : table->calls) call.cycles = call.time;
    convert_all(table->calls);
    profile.operator_calls = table;
  }
  profile.counts_cycles = false;
  profile.clock_mhz = megahertz;
}

}  // namespace opscope
