#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/profile.h"

namespace opscope {

// Enough of a profile's events to tell whether another is of the same job. It suits base/pack.h.
struct Outline {
  std::optional<Nanos> clock_origin;
  Interval extent;
  int64_t steps = 0;  // The next two mean nothing without steps.
  int64_t first_step = 0;
  int64_t last_step = 0;
  std::map<uint32_t, int64_t> calls;         // Of operators and kernels, by a hash of the name.
  std::map<uint32_t, int64_t> shaped_calls;  // The same, by a hash of name and input shapes.
  std::vector<Nanos> collective_ends;        // The first few.
  int64_t collectives = 0;
  bool has_transfers = false;  // Sends or receives, as the stages of a pipeline have.
  bool has_device_work = false;
  bool is_cut_off = false;
  std::set<std::string> warning_codes;
  bool is_graph_capture = false;

  // Unix time, where the profile tells.
  Nanos start() const;
};

Outline outline_of(const Profile& profile);

// From the end of the earlier to the start of the later; 0 if they overlap.
Nanos time_between(const Outline& a, const Outline& b);

// Whether they run mostly the same operators and kernels.
bool runs_similar_model(const Outline& a, const Outline& b);
// Whether a step of each makes the same calls on the same shapes, but for a few.
bool runs_same_model(const Outline& a, const Outline& b);

// Ranks leave a collective together, so its ends differ by a constant whatever their clocks say. This is by how much
// they stray from that, as a share of the time that the collectives cover. Nothing if they cannot be paired.
std::optional<double> collective_drift(const Outline& a, const Outline& b);

}  // namespace opscope
