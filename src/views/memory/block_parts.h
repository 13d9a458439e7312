#pragma once

#include <array>

#include "analysis/time/stages.h"
#include "catalog/frame_roles.h"
#include "model/profile.h"

namespace opscope {

enum class MemoryPart : uint8_t { kParameters, kGradients, kOptimizerState, kActivations, kTemporaries, kUnexplained };
inline constexpr size_t kMemoryPartCount = 6;

// "optimizer state"
std::string_view part_name(MemoryPart part);

// Finds the Python frame, if any was recorded as a span, in which a block was allocated.
class BlockFrames {
 public:
  explicit BlockFrames(const Timeline& timeline);
  SpanId frame_of(const Allocation& block) const;

 private:
  const Timeline& timeline_;
  std::vector<std::optional<TrackId>> twins_;  // By track.
};

// What each block of a space is for, by the stack and the stage that made it and by how long it lived.
class BlockParts {
 public:
  BlockParts(const Profile& profile, const MemorySpace& space);

  MemoryPart operator[](size_t block) const { return parts_[block]; }
  Stage stage_of(size_t block) const { return stages_[block]; }
  // The backward passes, and the time of the optimizer and of forward passes.
  const std::vector<Interval>& passes() const { return passes_; }
  const std::vector<Interval>& updates() const { return updates_; }
  const std::vector<Interval>& forward_time() const { return forward_; }

  struct Division {
    std::array<int64_t, kMemoryPartCount> bytes{};
    bool parameters_are_inferred = false;  // From the size of the gradients.
  };
  // Of a level with `total` bytes, at which those blocks are alive.
  Division divide(const std::vector<bool>& alive, int64_t total) const;

 private:
  MemoryPart classify(size_t index, FrameRole role) const;
  MemoryPart classify_older(const Allocation& block, FrameRole role) const;
  MemoryPart classify_forward(size_t index, FrameRole role) const;
  bool is_cut_short(Interval window) const;
  void settle_cut_passes();

  const Profile& profile_;
  const MemorySpace& space_;
  std::vector<Interval> passes_, updates_, forward_;
  std::vector<Nanos> allocation_times_;  // Ascending.
  std::vector<MemoryPart> parts_;
  std::vector<Stage> stages_;
};

// The one of the sorted `windows` that holds the time; and the first that starts after it. Each may be null.
const Interval* window_at(const std::vector<Interval>& windows, Nanos time);
const Interval* window_after(const std::vector<Interval>& windows, Nanos time);

inline Nanos end_of_life(const Allocation& block) { return block.freed_at == kUnknown ? kLatestTime : block.freed_at; }

}  // namespace opscope
