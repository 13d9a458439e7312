#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/profile.h"

namespace opscope {

// One launch of a graph's capture, or of an eager run, with what the replay's kernel lacks.
struct CapturedLaunch {
  std::string kernel;  // Empty where the capture does not name it.
  std::string op, shapes, types, values, strides, module, stack;
  Family family = Family::kOther;  // The operator's.
  bool starts_call = true;
  bool starts_graph = false;
};

// One pass through the model.
struct CapturedPass {
  std::string file;
  std::optional<int64_t> rank;
  std::optional<int64_t> tokens;  // That it was run with, where its annotation says.
  std::vector<CapturedLaunch> launches;
};

// Whether nearly all its launches were captured into graphs, so that it is no recording of a job.
bool is_graph_capture(const Profile& profile);

// One for each batch size, of a capture or of an eager run.
std::vector<CapturedPass> captured_passes(const Profile& profile);

}  // namespace opscope
