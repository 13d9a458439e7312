#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/run.h"
#include "readers/common/format.h"

namespace opscope {

// As LoadOptions::recording, takes all the files for one job.
inline constexpr int64_t kAllRecordings = -1;

struct LoadOptions {
  ReadOptions read;                       // Its progress must outlive the run.
  size_t cache_bytes = size_t{64} << 20;  // Profiles stay in memory up to this much; the latest always does.
  std::optional<double> clock_mhz;        // Converts the profiles that count cycles, whatever clock they record.
  Team* team = nullptr;                   // Shares the run's files with other processes, which all make the same call.
  std::optional<int64_t> recording;       // Its number. The newest whole one if there is none.
  std::string capture_trace;              // A trace of the graphs' capture or of an eager run, or a folder of them.
};

// One recording among the files of all the paths. Throws Error when a path holds nothing readable.
Run open_run(const std::vector<std::string>& paths, const LoadOptions& options = {});

}  // namespace opscope
