#include "views/memory/block_parts.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include "base/text.h"
#include "catalog/name_traits.h"

namespace opscope {
namespace {

class BlockRoles {
 public:
  explicit BlockRoles(const Profile& profile) : profile_(profile), frames_(profile.timeline) {
    const Spans& spans = profile.timeline.spans;
    for (const SpanRange frames : profile.timeline.spans_on(TrackKind::kFrames)) {
      of_frame_.resize(spans.size());
      for (const SpanId id : frames) {
        const FrameRole own = spans.kind[id] == SpanKind::kModule ? FrameRole::kModuleCall : of_text(spans.name[id]);
        of_frame_[id] = role_within(spans.parent[id] == kNoSpan ? FrameRole::kNone : of_frame_[spans.parent[id]], own);
      }
    }
  }

  FrameRole operator()(const Allocation& block) {
    if (block.stack != StringId::kEmpty) return of_text(block.stack);
    const SpanId frame = frames_.frame_of(block);
    return frame == kNoSpan ? FrameRole::kNone : of_frame_[frame];
  }

 private:
  FrameRole of_text(StringId stack) {
    const auto found = of_text_.try_emplace(stack);
    if (found.second) found.first->second = role_of_stack(profile_.strings[stack]);
    return found.first->second;
  }

  const Profile& profile_;
  BlockFrames frames_;
  std::vector<FrameRole> of_frame_;
  absl::flat_hash_map<StringId, FrameRole> of_text_;
};

// A pass goes on until a forward pass or the optimizer begins.
std::vector<Interval> joined_passes(const std::vector<Interval>& backward, const IntervalSet& others) {
  std::vector<Interval> passes;
  for (const Interval window : backward) {
    const Interval* other = passes.empty() ? nullptr : window_after(others.intervals(), passes.back().end - 1);
    if (passes.empty() || (other != nullptr && other->start < window.start)) passes.push_back(window);
    passes.back().end = window.end;
  }
  return passes;
}

}  // namespace

std::string_view part_name(MemoryPart part) {
  static constexpr std::array<std::string_view, kMemoryPartCount> kNames = {
      "parameters", "gradients", "optimizer state", "activations", "temporaries", "unknown"};
  return kNames[static_cast<size_t>(part)];
}

const Interval* window_after(const std::vector<Interval>& windows, Nanos time) {
  const auto found = std::ranges::upper_bound(windows, time, {}, &Interval::start);
  return found == windows.end() ? nullptr : &*found;
}

const Interval* window_at(const std::vector<Interval>& windows, Nanos time) {
  const auto after = std::ranges::upper_bound(windows, time, {}, &Interval::start);
  return after != windows.begin() && (after - 1)->contains(time) ? &*(after - 1) : nullptr;
}

BlockFrames::BlockFrames(const Timeline& timeline) : timeline_(timeline) {
  for (TrackId track = 0; track < timeline.tracks.size(); ++track) {
    const bool is_thread = timeline.tracks[track].kind == TrackKind::kThread;
    twins_.push_back(is_thread ? timeline.twin_of(track, TrackKind::kFrames) : std::nullopt);
  }
}

SpanId BlockFrames::frame_of(const Allocation& block) const {
  if (block.allocated_by == kNoSpan) return kNoSpan;
  const std::optional<TrackId> frames = twins_[timeline_.spans.track[block.allocated_by]];
  return frames ? timeline_.span_at(*frames, block.allocated_at) : kNoSpan;
}

BlockParts::BlockParts(const Profile& profile, const MemorySpace& space) : profile_(profile), space_(space) {
  const HostStages stages(profile.timeline);
  const IntervalSet always({{-kLatestTime, kLatestTime}});
  const IntervalSet updates = stages.time_of(Stage::kOptimizer, always),
                    forward = stages.time_of(Stage::kForward, always);
  passes_ = joined_passes(stages.time_of(Stage::kBackward, always).intervals(), updates.united(forward));
  updates_ = updates.intervals();
  forward_ = forward.intervals();
  for (const Allocation& block : space.allocations) {
    const bool is_older = block.allocated_at == kUnknown;
    if (!is_older) allocation_times_.push_back(block.allocated_at);
    stages_.push_back(is_older                                            ? Stage::kOther
                      : window_at(passes_, block.allocated_at) != nullptr ? Stage::kBackward
                                                                          : stages.at(block.allocated_at));
  }
  BlockRoles roles(profile);
  const std::optional<StringId> workspace = profile.strings.find(kWorkspaceOwner);
  for (size_t index = 0; index < space.allocations.size(); ++index) {
    const Allocation& block = space.allocations[index];
    parts_.push_back(block.owner_name == workspace ? MemoryPart::kUnexplained : classify(index, roles(block)));
  }
  settle_cut_passes();
}

MemoryPart BlockParts::classify(size_t index, FrameRole role) const {
  const Allocation& block = space_.allocations[index];
  if (block.allocated_at == kUnknown) return classify_older(block, role);
  const Nanos end = end_of_life(block);
  if (role == FrameRole::kBuildsParameters) {
    const Interval* pass = window_after(passes_, block.allocated_at);
    return pass != nullptr && end < pass->start ? MemoryPart::kTemporaries : MemoryPart::kParameters;
  }
  switch (stages_[index]) {
    case Stage::kBackward:
      return end < window_at(passes_, block.allocated_at)->end ? MemoryPart::kTemporaries : MemoryPart::kGradients;
    case Stage::kOptimizer: {
      const Interval update = *window_at(updates_, block.allocated_at);
      if (!is_cut_short(update)) return end < update.end ? MemoryPart::kTemporaries : MemoryPart::kOptimizerState;
      const SpanId call = block.allocated_by == kNoSpan ? kNoSpan : profile_.timeline.spans.parent[block.allocated_by];
      const auto sets_up = [](std::string_view frame) { return has_trait(frame, NameTrait::kStartsOptimizerState); };
      const bool starts_state = std::ranges::any_of(split(profile_.strings[block.stack], '\n'), sets_up) ||
                                (call != kNoSpan && has_trait(profile_.name_of(call), NameTrait::kMakesLikeTensor));
      return starts_state ? MemoryPart::kOptimizerState : MemoryPart::kUnexplained;
    }
    case Stage::kForward:
    case Stage::kDataLoader:
      return classify_forward(index, role);
    default:
      return MemoryPart::kUnexplained;
  }
}

MemoryPart BlockParts::classify_older(const Allocation& block, FrameRole role) const {
  if (role == FrameRole::kBuildsParameters) return MemoryPart::kParameters;
  if (role == FrameRole::kOptimizer) return MemoryPart::kOptimizerState;
  if (block.freed_at == kUnknown)
    return role == FrameRole::kBackward ? MemoryPart::kGradients : MemoryPart::kUnexplained;
  if (window_at(passes_, block.freed_at) != nullptr) return MemoryPart::kActivations;
  const Interval* update = window_at(updates_, block.freed_at);
  if (update == nullptr) return MemoryPart::kUnexplained;
  // `zero_grad` only frees. An update that frees what it did not make replaces its state.
  const auto next = std::ranges::lower_bound(allocation_times_, update->start);
  return next != allocation_times_.end() && *next < update->end ? MemoryPart::kOptimizerState : MemoryPart::kGradients;
}

MemoryPart BlockParts::classify_forward(size_t index, FrameRole role) const {
  constexpr size_t kShortLife = 32;  // In allocations.
  const Allocation& block = space_.allocations[index];
  const Nanos end = end_of_life(block);
  const Interval* pass = window_after(passes_, block.allocated_at);
  if (pass == nullptr) {
    const bool outlives_failure = !space_.refusals.empty() && block.allocated_at <= space_.refusals.back().time &&
                                  end > space_.refusals.back().time;
    const size_t later = index + kShortLife;
    const bool is_brief =
        later < space_.allocations.size() ? end < space_.allocations[later].allocated_at : end < kLatestTime;
    if (is_brief && !outlives_failure) return MemoryPart::kTemporaries;
    return role == FrameRole::kModuleCall || !passes_.empty() ? MemoryPart::kActivations : MemoryPart::kUnexplained;
  }
  if (end < pass->start) return MemoryPart::kTemporaries;
  if (window_at(passes_, end) != nullptr) return MemoryPart::kActivations;
  // It outlives its backward pass: an output that is still held, or else something that stays for good.
  const Interval* next = window_after(passes_, pass->start);
  const bool stays = next != nullptr ? end > next->end : end == kLatestTime && role != FrameRole::kModuleCall;
  return stays ? MemoryPart::kUnexplained : MemoryPart::kActivations;
}

bool BlockParts::is_cut_short(Interval window) const {
  return !space_.refusals.empty() && window.contains(space_.refusals.back().time) &&
         (allocation_times_.empty() || allocation_times_.back() <= space_.refusals.back().time);
}

// What is alive when a pass fails need be no gradient, unless a parameter or an earlier gradient has that size.
void BlockParts::settle_cut_passes() {
  if (passes_.empty() || !is_cut_short(passes_.back())) return;
  const std::vector<Allocation>& blocks = space_.allocations;
  absl::flat_hash_set<int64_t> sizes;
  for (size_t index = 0; index < blocks.size(); ++index) {
    if (blocks[index].allocated_at < passes_.back().start) {
      if (parts_[index] <= MemoryPart::kGradients) sizes.insert(blocks[index].bytes);
    } else if (end_of_life(blocks[index]) > space_.refusals.back().time) {
      parts_[index] = sizes.contains(blocks[index].bytes) ? MemoryPart::kGradients
                      : sizes.empty()                     ? MemoryPart::kUnexplained
                                                          : MemoryPart::kTemporaries;
    }
  }
}

BlockParts::Division BlockParts::divide(const std::vector<bool>& alive, int64_t total) const {
  Division division;
  const auto bytes_of = [&](MemoryPart part) -> int64_t& { return division.bytes[static_cast<size_t>(part)]; };
  std::vector<int64_t> gradients(passes_.size());
  int64_t unlisted = total, lasting = 0;
  for (size_t index = 0; index < parts_.size(); ++index) {
    const Allocation& block = space_.allocations[index];
    if (parts_[index] == MemoryPart::kGradients && stages_[index] == Stage::kBackward)
      gradients[window_at(passes_, block.allocated_at) - passes_.data()] += block.bytes;
    // Totals that count from the start of the capture do not hold older blocks.
    if (!alive[index] || (space_.levels_are_relative && block.allocated_at == kUnknown)) continue;
    bytes_of(parts_[index]) += block.bytes;
    unlisted -= block.bytes;
    const bool predates_passes = !passes_.empty() && block.allocated_at < passes_.front().start;
    if (parts_[index] == MemoryPart::kUnexplained && block.freed_at == kUnknown && predates_passes)
      lasting += block.bytes;
  }
  bytes_of(MemoryPart::kUnexplained) += unlisted;
  // Each gradient has a parameter of its size. PyTorch counts the host's blocks only if a profiler saw them made.
  if (space_.device) lasting += unlisted;
  const int64_t missing = (gradients.empty() ? 0 : std::ranges::max(gradients)) - bytes_of(MemoryPart::kParameters);
  if (missing > bytes_of(MemoryPart::kParameters) / 100 && missing <= lasting + lasting / 100) {
    bytes_of(MemoryPart::kParameters) += std::min(missing, lasting);
    bytes_of(MemoryPart::kUnexplained) -= std::min(missing, lasting);
    division.parameters_are_inferred = true;
  }
  return division;
}

}  // namespace opscope
