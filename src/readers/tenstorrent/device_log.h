#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "io/csv_layout.h"
#include "io/input_file.h"
#include "io/json.h"
#include "model/timeline_builder.h"
#include "readers/tenstorrent/device_clocks.h"

namespace opscope::ttnn {

bool is_device_log_header(const CsvHeader& header);

// The first line of profile_log_device.csv.
struct DeviceLogTitle {
  std::string architecture;
  std::optional<double> clock_mhz;
  std::optional<int64_t> worker_cores;
};
DeviceLogTitle read_device_log_title(const InputFile& file);

// Pairs the starts and ends of the zones that each processor of each core marks.
class CoreZones {
 public:
  CoreZones(const DeviceClocks& clocks, Profile& profile, TimelineBuilder& builder)
      : clocks_(clocks), profile_(profile), builder_(builder) {}

  void read_device_log(const InputFile& file, Progress* progress);
  // noc_trace_*.json, which holds the same marks.
  void read_noc_trace(const Json& events);

  // With `adds_programs`, each program becomes device work, from its first kernel's start to its last one's end.
  void finish(bool adds_programs);

 private:
  struct Mark {
    int64_t device = 0;
    int64_t x = 0;
    int64_t y = 0;
    std::string_view processor;
    int64_t cycles = 0;
    int64_t program = 0;
    int64_t replay = 0;
    std::string_view name;
    std::string_view phase;
    std::string_view program_name;
  };
  struct Lane {
    TrackId track = 0;
    std::vector<std::pair<StringId, Nanos>> open;
  };
  struct ProgramRun {
    StringId name{};
    Interval time;
  };

  void add(const Mark& mark);
  void close_zone(const Mark& mark, Lane& lane, StringId name, Nanos end);

  const DeviceClocks& clocks_;
  Profile& profile_;
  TimelineBuilder& builder_;
  absl::flat_hash_map<std::tuple<int64_t, int64_t, int64_t, StringId>, Lane> lanes_;
  std::map<std::array<int64_t, 3>, ProgramRun> programs_;
};

}  // namespace opscope::ttnn
