#pragma once

#include <optional>
#include <string>
#include <vector>

#include "load/outline.h"
#include "model/profile.h"

namespace opscope {

// Who recorded a profile, and the place that the run gave it. It suits base/pack.h.
struct Assignment {
  Identity identity;
  int64_t rank = 0;
  int64_t capture = 0;
  bool counts_cycles = false;
  bool has_timeline = true;
  bool is_measured = true;         // It has times or memory. Logs of values and topologies go with any recording.
  bool is_whole_job = false;       // No other file is a further rank of its job.
  bool may_be_partition = false;   // See Format::has_partitions.
  std::string profiler;            // "paddle", whichever of its formats.
  std::optional<Outline> outline;  // Only once the profile has been read.
};

// For each source of a run, one for each of its profiles.
using Assignments = std::vector<std::vector<Assignment>>;

}  // namespace opscope
