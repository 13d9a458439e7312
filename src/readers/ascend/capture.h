#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "model/communication_log.h"
#include "model/timeline_builder.h"

namespace opscope::ascend {

inline constexpr uint32_t kNoMetrics = UINT32_MAX;
// What the profiler writes for a rank, model or plane that is none.
inline constexpr int64_t kNoId = UINT32_MAX;

// Something that a device did. Several files describe the same task, so tasks wait here until all have been read.
struct Task {
  Nanos start = 0;
  Nanos duration = 0;
  int64_t device = kUnknown;
  int64_t connection = kUnknown;  // Shared with the CANN call that launched it.
  int64_t launch = kUnknown;      // The key of a flow from the host, which wins over the connection.
  int64_t step = kUnknown;
  int64_t peer_index = kUnknown;  // Of a send or a receive: the position in its group of the other end.
  StringId name{};
  StringId stream{};
  StringId group{};  // Of a collective, where the source names it.
  StringId lane{};   // The same for the collectives of one group and for their pieces.
  DetailsId details = kNoDetails;
  uint32_t metrics = kNoMetrics;  // Its row of Capture::metrics.
  SpanId span = kNoSpan;          // Provisional, once it is placed.
  SpanKind kind = SpanKind::kOther;
  bool is_piece = false;  // One copy, reduction or signal of a collective, shown on a plane.

  Nanos end() const { return start + duration; }
};

// The communication analysis of one collective.
struct AnalysedCall {
  StringId name{};
  std::optional<int64_t> step;
  Interval window;
  Collective collective;
};

struct MemoryBlock {
  StringId space{};
  std::optional<int64_t> device;
  Allocation allocation;
  MemoryLevel after_allocation{kUnknown};  // The time is kUnknown where the totals are not recorded.
  MemoryLevel after_release{kUnknown};
};

// All that the files of one capture say, on its way into a profile.
struct Capture {
  explicit Capture(Profile& target) : profile(target), strings(target.strings), builder(target) {}

  // The framework and CANN record the same threads, which become one track so that their calls nest.
  TrackId host_track(StringId thread, TrackKind kind = TrackKind::kThread);
  MemorySpace& memory_space(StringId name, std::optional<int64_t> device);
  ProcessGroup& process_group(StringId name);
  void set_metric(uint32_t row, size_t column, double value);
  size_t metric_column(std::string_view name);

  Profile& profile;
  StringPool& strings;
  TimelineBuilder builder;

  std::vector<Task> tasks;
  std::vector<MetricColumn> metrics;
  uint32_t metric_rows = 0;
  std::vector<AnalysedCall> calls;
  CommunicationLog log;
  std::vector<MemoryBlock> blocks;
  std::optional<int64_t> device;  // For records that name none.

  bool has_host_steps = false;
  bool kernel_rows_are_rounded = false;                  // By a spreadsheet.
  std::vector<std::pair<int64_t, Interval>> iterations;  // The device's own steps, in graph mode.
  std::vector<int64_t> kernel_launches;                  // Their connections.
  absl::flat_hash_set<StringId> autograd_names;          // Of the operators that have a sequence number.
  absl::flat_hash_map<std::string, DetailsId> kernel_details;
  absl::flat_hash_map<int64_t, StringId> range_messages;   // By connection.
  absl::flat_hash_map<StringId, DetailsId> range_details;  // By domain.
  absl::flat_hash_map<std::pair<StringId, TrackKind>, TrackId> host_tracks;
};

// Nothing unless both are known and within the model's limits.
std::optional<Interval> checked_window(std::optional<Nanos> start, std::optional<Nanos> duration);
std::optional<Interval> checked_between(std::optional<Nanos> start, std::optional<Nanos> end);
std::optional<Nanos> checked_time(std::optional<Nanos> time);

// 50 for "step50", "NPU:50" or "Iteration 50".
std::optional<int64_t> trailing_number(std::string_view text);

}  // namespace opscope::ascend
