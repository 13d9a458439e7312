#pragma once

#include <optional>
#include <string>
#include <vector>

#include "load/assignment.h"
#include "load/discovery.h"
#include "model/run.h"

namespace opscope {

struct FoundRecording {
  RecordingLabel label;
  std::vector<size_t> sources;
};

// The recordings among a run's files, oldest first, and which of them is opened.
struct RecordingChoice {
  std::vector<FoundRecording> recordings;
  size_t chosen = 0;
};

// Takes the result of join_batches(). Without `wanted`, the choice is the newest whole recording, and a warning names
// the rest. Throws FileError, which lists them, if there is no such number.
RecordingChoice choose_recording(const std::vector<std::vector<size_t>>& joined, std::optional<int64_t> wanted,
                                 const std::vector<Source>& sources, const Assignments& assignments,
                                 const std::string& path, WarningLog& warnings);

// Where one capture is there in two formats, takes the assignments from all but the first.
void leave_out_twins(const std::vector<Source>& sources, Assignments& assignments, WarningLog& warnings);

}  // namespace opscope
