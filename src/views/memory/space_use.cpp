#include "views/memory/space_use.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.h"

namespace opscope {
namespace {

void explain_peak(const MemorySpace& space, const BlockOwners& owners, const std::vector<bool>& alive, Nanos time,
                  SpaceUse& use) {
  std::map<std::array<std::string_view, 4>, HeldMemory> groups;
  int64_t rest = use.most.allocated;
  for (size_t index = 0; index < alive.size(); ++index) {
    const Allocation& block = space.allocations[index];
    if (!alive[index] || (block.allocated_at == kUnknown && !space.is_snapshot)) continue;
    const std::string_view owner = owners.allocator(block);
    HeldMemory& held = groups[{owner.empty() ? kFromBefore : owner, owners.module(block),
                               owners.stage(block.allocated_at), owners.source(block)}];
    held.blocks = held.blocks.value_or(0) + 1;
    held.bytes += block.bytes;
    held.largest = std::max(held.largest.value_or(0), block.bytes);
    rest -= block.bytes;
    if (block.allocated_at == time) use.peak_owner = owners.allocator(block);
  }
  for (auto& [key, held] : groups) {
    held.owner = key[0];
    held.module = key[1];
    held.stage = key[2];
    held.source = key[3];
    use.at_peak.push_back(std::move(held));
  }
  if (rest != 0) {
    const bool recorded_blocks = !space.allocations.empty();
    const std::string_view name = !recorded_blocks  ? "(blocks not recorded)"
                                  : rest > 0        ? kFromBefore
                                  : use.is_relative ? "(older blocks released)"
                                                    : "(unexplained)";
    use.at_peak.push_back({.owner = std::string(name), .bytes = rest});
  }
  std::ranges::stable_sort(use.at_peak, std::greater<>(), &HeldMemory::bytes);
}

std::string shared_module(std::string_view a, std::string_view b) {
  const std::vector<std::string_view> first = split(a, '/'), second = split(b, '/');
  return join({first.begin(), std::ranges::mismatch(first, second).in1}, "/");
}

// Blocks of the last step are left out: they may be released just after the capture.
void find_keeper(const MemorySpace& space, const BlockOwners& owners, Interval middle_steps, SpaceUse& use) {
  std::map<std::string_view, int64_t> by_source;
  std::map<std::pair<std::string_view, std::string_view>, int64_t> by_operator;
  for (const Allocation& block : space.allocations) {
    if (block.freed_at != kUnknown || !middle_steps.contains(block.allocated_at)) continue;
    by_source[owners.source(block)] += block.bytes;
    by_operator[{owners.source(block), owners.allocator(block)}] += block.bytes;
  }
  if (by_source.empty()) return;
  const auto top = std::ranges::max_element(
      by_operator, {}, [&](const auto& entry) { return std::pair(by_source[entry.first.first], entry.second); });
  std::tie(use.keeper_source, use.keeper) = top->first;
}

void follow_steps(const Scope& scope, const MemorySpace& space, const BlockOwners& owners, const LevelCurve& curve,
                  SpaceUse& use) {
  std::vector<TimedStep> steps = scope.steps();
  // A step that the recording cut short, or in which nothing ran, says nothing of what a step keeps.
  if (steps.size() > 1)
    std::erase_if(
        steps, [](const TimedStep& one) { return one.state == StepState::kEmpty || one.state == StepState::kPartial; });
  for (const TimedStep& step : steps) {
    const MemoryLevel start = curve.before(step.host.start), end = curve.before(step.host.end);
    if (start.allocated == kUnknown || end.allocated == kUnknown || !step.number) continue;
    const std::optional<LevelCurve::Peak> peak = curve.peak({step.host});
    use.steps.push_back({*step.number, start, end, peak ? peak->most : start});
    use.steps.back().most.allocated = std::max(use.steps.back().most.allocated, start.allocated);
  }
  if (use.steps.size() < 2) return;
  int64_t grown = 0;
  for (size_t step = 1; step < use.steps.size(); ++step) grown += use.steps[step].growth();
  use.growth = rounded_mean(grown, std::ssize(use.steps) - 1);
  find_keeper(space, owners, {steps[1].host.start, steps.back().host.start}, use);
}

}  // namespace

std::string SpaceUse::place() const {
  if (!device) return name;
  return name == "device" ? fmt::format("device {}", *device) : fmt::format("{} of device {}", name, *device);
}

std::string SpaceUse::full_place() const {
  return fmt::format("rank {}, {}{}", rank, capture > 0 ? fmt::format("capture {}, ", capture) : "", place());
}

SpaceUse with_modules_merged(SpaceUse use) {
  std::map<std::array<std::string, 3>, HeldMemory> groups;
  for (const HeldMemory& held : use.at_peak) {
    const auto found = groups.try_emplace({held.owner, held.stage, held.source}, held);
    if (found.second) continue;
    HeldMemory& group = found.first->second;
    group.module = shared_module(group.module, held.module);
    group.blocks = group.blocks.value_or(0) + held.blocks.value_or(0);
    group.bytes += held.bytes;
    group.largest = std::max(group.largest, held.largest);
  }
  use.at_peak.clear();
  for (auto& [key, group] : groups) use.at_peak.push_back(std::move(group));
  std::ranges::stable_sort(use.at_peak, std::greater<>(), &HeldMemory::bytes);
  return use;
}

SpaceUse space_use(const Scope& scope, const MemorySpace& space, const BlockOwners& owners, const LevelCurve& curve,
                   const LevelCurve::Peak& peak, const std::vector<bool>& alive) {
  const Profile& profile = scope.profile();
  SpaceUse use{.rank = profile.rank,
               .capture = profile.capture,
               .device = space.device,
               .name = std::string(profile.strings[space.name]),
               .is_relative = space.levels_are_relative,
               .most = peak.most,
               .reserved_at_peak = space.levels[peak.level].reserved,
               .peak_step = owners.step(peak.most.time),
               .peak_stage = std::string(owners.stage(peak.most.time))};
  use.index = &space - profile.memory.data();
  use.peak_level = peak.level;
  use.is_snapshot = space.is_snapshot;
  use.lacks_times = space.lacks_times;
  use.records = std::ssize(space.levels);
  use.most.time -= memory_origin(profile, space);
  for (const Device& device : profile.hardware.devices) {
    if (device.id == space.device) use.capacity = device.memory_bytes;
  }
  use.counted_per = profile.strings[space.counted_per];
  if (!use.counted_per.empty()) use.capacity = space.capacity;
  if (peak.most.allocated != kUnknown) explain_peak(space, owners, alive, peak.most.time, use);
  follow_steps(scope, space, owners, curve, use);
  return use;
}

std::vector<SpaceUse> space_uses(const Scope& scope, const BlockOwners& owners) {
  std::vector<SpaceUse> spaces;
  for (const MemorySpace& space : scope.profile().memory) {
    const LevelCurve curve(space);
    const std::optional<LevelCurve::Peak> peak = curve.peak(selected_windows(scope));
    if (peak) spaces.push_back(space_use(scope, space, owners, curve, *peak, alive_at_level(space, peak->level)));
  }
  return spaces;
}

}  // namespace opscope
