#include "readers/dumps/history.h"

#include <algorithm>
#include <map>

namespace opscope::dumps {
namespace {

constexpr Problem kInconsistent{
    "snapshot.inconsistent",
    "The history does not lead to the final state, as when actions were skipped or the file was edited. Entries that "
    "fit no block were passed over, so figures may be too high or too low."};

// Reserved ranges, going backwards. Expandable segments are mapped and unmapped in parts that need not pair up.
class ReservedRanges {
 public:
  void restore(int64_t address, int64_t bytes, Nanos freed_at) {
    remove(address, bytes, freed_at, {});
    if (bytes > 0) open_[address] = {.address = address, .bytes = bytes, .freed_at = freed_at};
  }

  void remove(int64_t address, int64_t bytes, Nanos allocated_at, const Stack& stack) {
    const int64_t end = address + bytes;
    auto next = open_.upper_bound(address);
    if (next != open_.begin() && std::prev(next)->first + std::prev(next)->second.bytes > address) --next;
    while (bytes > 0 && next != open_.end() && next->first < end) {
      const Allocation whole = next->second;
      next = open_.erase(next);
      const auto part = [&](int64_t from, int64_t to) {
        return Allocation{.address = from, .bytes = to - from, .freed_at = whole.freed_at};
      };
      const int64_t whole_end = whole.address + whole.bytes;
      if (whole.address < address) open_[whole.address] = part(whole.address, address);
      if (whole_end > end) open_[end] = part(end, whole_end);
      Allocation& taken = closed_.emplace_back(part(std::max(whole.address, address), std::min(whole_end, end)));
      taken.allocated_at = allocated_at;
      taken.owner_name = stack.owner;
      taken.stack = stack.text;
    }
  }

  std::vector<Allocation> oldest_first() && {
    for (auto range = open_.rbegin(); range != open_.rend(); ++range) closed_.push_back(range->second);
    std::ranges::reverse(closed_);
    return std::move(closed_);
  }

 private:
  std::map<int64_t, Allocation> open_;
  std::vector<Allocation> closed_;
};

void bridge(DeviceHistory& history, const std::vector<HeldRange>& final_state, Action take, Action give_back) {
  std::map<int64_t, int64_t> open;
  for (const HistoryEntry& entry : history.entries) {
    if (entry.action == take) open[entry.address] = entry.bytes;
    if (entry.action == give_back) open.erase(entry.address);
  }
  std::vector<HistoryEntry> taken;
  for (const HeldRange& range : final_state) {
    const auto found = open.find(range.address);
    if (found != open.end() && found->second == range.bytes) {
      open.erase(found);
    } else {
      taken.push_back({range.address, range.bytes, kUnknown, range.stack, take});
    }
  }
  for (const auto& [address, bytes] : open) history.entries.push_back({address, bytes, kUnknown, 0, give_back});
  // Segments seldom come and go, so those that the history does not show being taken are older than it.
  if (take == Action::kAllocate) history.entries.insert(history.entries.end(), taken.begin(), taken.end());
}

}  // namespace

void bridge_to_final_state(DeviceHistory& history) {
  bridge(history, history.blocks, Action::kAllocate, Action::kFree);
  if (!history.has_expandable_segments) bridge(history, history.segments, Action::kReserve, Action::kRelease);
}

MemorySpace replay_history(const DeviceHistory& history, const std::vector<Stack>& stacks, Profile& profile) {
  struct LiveBlock {
    int64_t bytes = 0;
    Nanos freed_at = kUnknown;
    StackId stack = 0;
  };
  MemorySpace space{.is_snapshot = true, .has_expandable_segments = history.has_expandable_segments};
  absl::flat_hash_map<int64_t, LiveBlock> live;
  ReservedRanges ranges;
  int64_t allocated = 0, reserved = 0, unfitting = 0;
  const StringId frameless = profile.strings.intern("(no Python frame)");
  const auto close = [&](int64_t address, const LiveBlock& block, Nanos allocated_at, StackId id) {
    const Stack& stack = stacks[id];
    const bool is_nameless = stack.owner == StringId::kEmpty && allocated_at != kUnknown;
    space.allocations.push_back({address, block.bytes, allocated_at, block.freed_at, kNoSpan, kNoSpan,
                                 is_nameless ? frameless : stack.owner, stack.text});
    allocated -= block.bytes;
  };
  const auto restore = [&](int64_t address, const LiveBlock& block) {
    const auto found = live.try_emplace(address, block);
    if (found.second) allocated += block.bytes;
    unfitting += found.second ? 0 : 1;
  };
  for (const HeldRange& block : history.blocks) restore(block.address, {block.bytes, kUnknown, block.stack});
  for (const HeldRange& segment : history.segments) {
    ranges.restore(segment.address, segment.bytes, kUnknown);
    reserved += segment.bytes;
  }

  space.levels.resize(history.entries.size() + 1);
  space.allocations.reserve(live.size() + std::ranges::count(history.entries, Action::kFree, &HistoryEntry::action));
  bool exceeds_reserve = false;
  for (size_t index = history.entries.size(); index-- > 0;) {
    const HistoryEntry& entry = history.entries[index];
    space.levels[index + 1] = {entry.time, allocated, reserved};
    exceeds_reserve |= allocated > reserved;
    if (entry.action == Action::kAllocate) {
      const auto found = live.find(entry.address);
      if (found == live.end()) {
        ++unfitting;
        continue;
      }
      close(entry.address, found->second, entry.time, entry.stack != 0 ? entry.stack : found->second.stack);
      live.erase(found);
    } else if (entry.action == Action::kFree) {
      restore(entry.address, {entry.bytes, entry.time});
    } else if (entry.action == Action::kReserve) {
      ranges.remove(entry.address, entry.bytes, entry.time, stacks[entry.stack]);
      reserved -= entry.bytes;
    } else if (entry.action == Action::kRelease) {
      ranges.restore(entry.address, entry.bytes, entry.time);
      reserved += entry.bytes;
    } else if (entry.action == Action::kRefuse) {
      space.refusals.push_back({entry.time, entry.bytes, allocated, reserved, entry.address, kUnknown, kNoSpan,
                                stacks[entry.stack].owner, stacks[entry.stack].text, history.has_separate_pools});
    }
  }
  space.levels.front() = {0, allocated, reserved};

  std::vector<std::pair<int64_t, LiveBlock>> older(live.begin(), live.end());
  // Once reversed, those that live longest come first.
  std::ranges::sort(older, {}, [](const auto& one) {
    return std::pair(one.second.freed_at == kUnknown ? kLatestTime : one.second.freed_at, -one.first);
  });
  for (const auto& [address, block] : older) close(address, block, kUnknown, block.stack);
  std::ranges::reverse(space.allocations);
  std::ranges::reverse(space.refusals);
  space.reservations = std::move(ranges).oldest_first();
  if (unfitting > 0 || exceeds_reserve) profile.warnings.report(kInconsistent);
  return space;
}

}  // namespace opscope::dumps
