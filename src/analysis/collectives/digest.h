#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <array>
#include "analysis/collectives/rank_calls.h"
#include "analysis/time/ledger.h"

namespace opscope {

// What a rank's devices did, from the ledger. They are added.
struct DeviceStep {
  Nanos compute = 0;
  Nanos exposed_comm = 0;
  Nanos exposed_memory = 0;
  Nanos idle = 0;
  Nanos comm = 0;

  Nanos total() const { return compute + exposed_comm + exposed_memory + idle; }
  DeviceStep& operator+=(const DeviceStep& other);
};

struct RankStep {
  std::optional<DeviceStep> device;
  std::optional<Nanos> exposed_comm;  // Of the mean device, or else of the host.
  Nanos loading = 0;
  Nanos pause = 0;      // Host time in which no thread shows anything.
  Nanos operators = 0;  // Host time in operators, for a rank without device work.
};

// What a rank had spent its step on when it came to a collective, in nanoseconds of its mean device.
inline constexpr std::array<std::string_view, 5> kArrivalParts = {"compute", "communication", "copies", "data_loading",
                                                                  "host"};
using Arrival = std::array<float, kArrivalParts.size()>;

// What went between two ranks in one step.
struct RankLink {
  std::string group;
  std::string kind;
  int64_t source_index = 0;
  int64_t destination_index = 0;
  std::optional<int64_t> source;
  std::optional<int64_t> destination;
  int64_t bytes = 0;
  Nanos time = 0;
};

// A stretch of device time in one phase of a pipeline schedule.
struct PipelineTask {
  Interval window;
  Stage stage = Stage::kOther;
};

// All that is kept of a profile to judge a cluster. It suits base/pack.h.
struct RankDigest {
  RankCalls calls;
  std::string file;
  Nanos start = 0;     // Of the profile.
  std::string worker;  // Where no rank was recorded.
  std::optional<int64_t> world_size;
  int64_t pipeline_size = 1;
  Nanos step_time = 0;                     // The mean of the steps that count.
  std::vector<RankStep> steps;             // As calls.steps.
  std::map<std::string, Nanos> kernels;    // The longest few, by name.
  std::map<std::string, Nanos> functions;  // The host's time a step in each of the user's.
  std::optional<double> clock_mhz;         // The mean while kernels ran.
  std::optional<int64_t> rated_mhz;
  int64_t tokens = 0;  // That its experts were given.
  std::vector<RankLink> links;
  std::map<std::string, std::pair<Nanos, Nanos>> overlap;  // By group: time, and the part that no compute covers.
  std::vector<PipelineTask> tasks;
  std::vector<Arrival> arrivals;  // As calls.calls.
};

RankDigest rank_digest(const Scope& scope);

// The counter of the cores' clock, or null.
const Counter* clock_counter(const Profile& profile);
// Its lowest value during a stretch of time.
double lowest_during(const Counter& counter, Interval window);

}  // namespace opscope
