#include "readers/tenstorrent/device_log.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "io/csv.h"
#include "readers/tenstorrent/files.h"
#include "readers/tenstorrent/noc_trace.h"

namespace opscope::ttnn {
namespace {

constexpr Problem kUnpairedZone{
    "tenstorrent.unpaired_zone",
    "A zone lacks its start or its end, as when a core's buffer of marks is full. It is left out."};

constexpr bool is_cycle_count(std::optional<int64_t> cycles) { return cycles >= 0 && cycles < kLatestTime / 64; }

}  // namespace

bool is_device_log_header(const CsvHeader& header) {
  return header.has("RISC processor type") && header.has("zone name");
}

DeviceLogTitle read_device_log_title(const InputFile& file) {
  const std::string head = lower(file.open_text()->take(1024));
  const auto field = [&](std::string_view label) {
    const size_t at = head.find(label);
    if (at == head.npos) return std::string_view();
    const std::string_view rest = std::string_view(head).substr(at + label.size());
    return trim(rest.substr(0, rest.find_first_of(",;\t\n\"")));
  };
  DeviceLogTitle title{architecture_named(field("arch:")), parse_double(field("chip_freq[mhz]:")),
                       parse_integer(field("max compute cores:"))};
  if (!(title.clock_mhz >= 100 && title.clock_mhz < 100'000)) title.clock_mhz.reset();
  if (title.worker_cores <= 0) title.worker_cores.reset();
  return title;
}

void CoreZones::read_device_log(const InputFile& file, Progress* progress) {
  CsvRows rows(file, is_device_log_header, profile_.warnings, progress);
  const CsvRows::Column device = rows.column("PCIe slot"), x = rows.required_column("core_x"),
                        y = rows.required_column("core_y"), processor = rows.column("RISC processor type"),
                        time = rows.required_column("time[cycles since reset]"),
                        program = rows.column("run host ID|run ID"), replay = rows.column("trace id counter"),
                        name = rows.column("zone name"), phase = rows.required_column("type|zone phase");
  while (rows.next()) {
    const std::optional<int64_t> cycles = rows.timestamp(time, 0);
    if (!is_cycle_count(cycles)) {
      rows.reject();
      continue;
    }
    add({rows.integer(device).value_or(0), rows.integer(x).value_or(0), rows.integer(y).value_or(0),
         rows.text(processor), *cycles, rows.integer(program).value_or(0), rows.integer(replay).value_or(0),
         rows.text(name), rows.text(phase)});
  }
}

void CoreZones::read_noc_trace(const Json& events) {
  const int64_t device = device_of_noc_trace(events);
  for (const Json& event : events.items) {
    const std::optional<int64_t> cycles = event["timestamp"].integer();
    if (!is_cycle_count(cycles)) continue;
    const bool is_zone = !event["zone"].is_null();
    add({device, event["sx"].integer().value_or(0), event["sy"].integer().value_or(0), event["proc"].text, *cycles,
         event["run_host_id"].integer().value_or(0), 0, event[is_zone ? "zone" : "type"].text, event["zone_phase"].text,
         event["op_name"].text});
  }
}

void CoreZones::add(const Mark& mark) {
  StringPool& strings = profile_.strings;
  const auto place = lanes_.try_emplace({mark.device, mark.x, mark.y, strings.intern(mark.processor)});
  Lane& lane = place.first->second;
  if (place.second) {
    lane.track =
        builder_.track(TrackKind::kStreamMarkers, strings.intern(fmt::format("Device {}", mark.device)),
                       strings.intern(fmt::format("Core ({},{}) {}", mark.x, mark.y, mark.processor)), mark.device);
  }
  const Nanos time = clocks_.time(mark.device, mark.cycles);
  const StringId name = strings.intern(mark.name.empty() ? mark.phase : mark.name);
  const std::string phase = lower(mark.phase);
  if (phase == "zone_start" || phase == "begin") {
    lane.open.emplace_back(name, time);
  } else if (phase == "zone_end" || phase == "end") {
    close_zone(mark, lane, name, time);
  } else {
    builder_.add_span({lane.track, name, SpanKind::kInstant, time});
  }
}

void CoreZones::close_zone(const Mark& mark, Lane& lane, StringId name, Nanos end) {
  const auto zone =
      std::find_if(lane.open.rbegin(), lane.open.rend(), [&](const auto& open) { return open.first == name; });
  if (zone == lane.open.rend() || zone->second > end) return profile_.warnings.report(kUnpairedZone);
  const Interval time{zone->second, end};
  if (zone != lane.open.rbegin()) profile_.warnings.report(kUnpairedZone, {}, zone - lane.open.rbegin());
  lane.open.erase(zone.base() - 1, lane.open.end());
  builder_.add_span({lane.track, name, SpanKind::kAnnotation, time.start, time.length()});
  if (!mark.name.ends_with("-KERNEL")) return;
  ProgramRun& run =
      programs_.try_emplace({mark.device, mark.program, mark.replay}, ProgramRun{.time = time}).first->second;
  run.time = hull(run.time, time);
  if (run.name == StringId::kEmpty) {
    run.name = profile_.strings.intern(mark.program_name.empty() ? fmt::format("Program {}", mark.program)
                                                                 : mark.program_name);
  }
}

void CoreZones::finish(bool adds_programs) {
  for (const auto& lane : lanes_) {
    if (!lane.second.open.empty()) profile_.warnings.report(kUnpairedZone, {}, std::ssize(lane.second.open));
  }
  if (!adds_programs) return;
  StringPool& strings = profile_.strings;
  for (const auto& [key, run] : programs_) {
    const TrackId stream = builder_.track(TrackKind::kStream, strings.intern(fmt::format("Device {}", key[0])),
                                          strings.intern("Operations"), key[0]);
    builder_.add_span({stream, run.name, SpanKind::kCompute, run.time.start, run.time.length()});
  }
}

}  // namespace opscope::ttnn
