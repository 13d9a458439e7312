#pragma once

#include <array>
#include <vector>

#include "analysis/replay/change.h"
#include "analysis/replay/joint_graph.h"
#include "views/common/view.h"

namespace opscope {

// The options of `whatif` that change the hardware. Two of them give estimates, so there is a change for each of:
enum Estimate : uint8_t { kLikely, kFastest, kSlowest, kEstimates };

std::vector<Option> hardware_options();
bool changes_hardware(const Request& request);
// 1 unless an option gives a range.
size_t estimates_asked_for(const Request& request);

// Adds `--device-model` to one profile's changes, and returns its assumptions. Throws Error if the device is unknown.
std::string change_device(const Request& request, const Scope& scope, std::vector<Change>& changes);

// Adds `--network` and `--ranks` to the lags of all ranks, and says what they assume.
std::vector<Fact> change_network(const Request& request, const JointGraph& joint, std::vector<Lags>& lags);

}  // namespace opscope
