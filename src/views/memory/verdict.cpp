#include "views/memory/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/units.h"

namespace opscope {
namespace {

// The least growth of any step but the first; 0 where there are too few steps to tell.
int64_t steady_growth(const SpaceUse& use) {
  if (use.steps.size() < 3) return 0;
  return std::ranges::min_element(use.steps.begin() + 1, use.steps.end(), {}, &StepMemory::growth)->growth();
}

int64_t unused_reserve(const SpaceUse& use) {
  const bool known = use.most.reserved != kUnknown && use.most.allocated != kUnknown && !use.is_relative;
  return known ? use.most.reserved - use.most.allocated : 0;
}

Finding growth_finding(const SpaceUse& use) {
  const int64_t growth = use.growth.value_or(0);
  std::string advice = use.keeper.empty() ? "" : fmt::format("Most of what is never freed comes from {}. ", use.keeper);
  advice +=
      "Look for tensors kept across steps, such as a list of losses or outputs that still hold their graph. A cache "
      "that is still filling, or gradients being accumulated, look the same.";
  return {.rule = "memory.growth",
          .title = fmt::format("Memory on {} grows in every step, by {} on average{}", use.place(), human_bytes(growth),
                               use.keeper_source.empty() ? "" : ", allocated in " + use.keeper_source),
          .advice = advice,
          .rank = use.rank,
          .evidence = {{"device", use.device},
                       {"space", use.name},
                       {"growth_bytes", growth},
                       {"operator", text_or_null(use.keeper)},
                       {"source", text_or_null(use.keeper_source)}}};
}

Finding reserve_finding(const SpaceUse& use) {
  return {.rule = "memory.unused_reserve",
          .title = fmt::format("{} reserved on {} is unused even at the peak", human_bytes(unused_reserve(use)),
                               use.place()),
          .advice =
              "The allocator holds it from an earlier, higher peak, or in pieces that fit no request. If memory runs "
              "out, keep tensor sizes the same from step to step, let the allocator grow its segments, or empty its "
              "cache after warm-up.",
          .rank = use.rank,
          .evidence = {{"device", use.device},
                       {"space", use.name},
                       {"peak_bytes", use.most.allocated},
                       {"peak_reserved_bytes", use.most.reserved}}};
}

Fact peak_fact(const SpaceUse& use) {
  std::string text = fmt::format("{}{} on {}", human_bytes(use.most.allocated),
                                 use.is_relative ? " above the capture's start" : "", use.full_place());
  if (use.is_snapshot) text += use.records > 1 ? ", within the recorded history" : ", when the snapshot was taken";
  if (use.capacity > 0 && !use.is_relative) {
    text += fmt::format(" ({} of its {})", human_percent(100.0 * use.most.allocated / *use.capacity),
                        human_bytes(*use.capacity));
  }
  return {"Peak", text};
}

Fact peak_time_fact(const SpaceUse& use, TimeText time_text) {
  std::string text = fmt::format("{} into the profile", time_text(std::max<Nanos>(use.most.time, 0)));
  if (use.is_snapshot) {
    const std::string entry =
        fmt::format("after {} of its {} entries", grouped_digits(static_cast<int64_t>(use.peak_level)),
                    grouped_digits(use.records - 1));
    text = use.peak_level == 0 ? "before the history begins"
           : use.lacks_times   ? "in the history " + entry
                               : fmt::format("{} into the history, {}", time_text(use.most.time), entry);
  }
  if (use.peak_step) text += fmt::format(", in step {}", *use.peak_step);
  if (!use.peak_stage.empty() && !(use.is_snapshot && use.peak_stage == stage_label(Stage::kOther)))
    text += fmt::format(" ({})", use.peak_stage);
  if (!use.peak_owner.empty() && !use.peak_owner.starts_with('(')) text += ", by " + use.peak_owner;
  return {"Reached", text};
}

}  // namespace

const SpaceUse& fullest_space(const std::vector<SpaceUse>& spaces) {
  return *std::ranges::max_element(spaces, {}, [](const SpaceUse& use) {
    return std::tuple(use.most.allocated != kUnknown, use.device.has_value(), use.counted_per == "core",
                      use.most.allocated);
  });
}

std::vector<Fact> memory_facts(const SpaceUse& fullest, TimeText time_text) {
  if (fullest.most.allocated == kUnknown) return {};
  std::vector<Fact> facts = {peak_fact(fullest)};
  if (!fullest.is_snapshot || fullest.records > 1) facts.push_back(peak_time_fact(fullest, time_text));
  if (fullest.most.reserved > 0 && !fullest.is_relative) {
    facts.push_back(
        {"Reserved", fmt::format("up to {}, which is {} more than the peak", human_bytes(fullest.most.reserved),
                                 human_bytes(unused_reserve(fullest)))});
  }
  if (fullest.growth) {
    facts.push_back({"Growth", *fullest.growth == 0 ? "none after the first step"
                                                    : human_bytes(*fullest.growth) + " a step after the first"});
  }
  return facts;
}

std::vector<Finding> growth_findings(const std::vector<SpaceUse>& spaces, double least_bytes) {
  const auto growing = std::ranges::max_element(spaces, {}, steady_growth);
  if (growing == spaces.end() || steady_growth(*growing) < std::max(least_bytes, 1.0)) return {};
  return {growth_finding(*growing)};
}

std::vector<Finding> reserve_findings(const std::vector<SpaceUse>& spaces, double least_bytes, double least_share) {
  const auto hoarding = std::ranges::max_element(spaces, {}, unused_reserve);
  if (hoarding == spaces.end() ||
      unused_reserve(*hoarding) < std::max({least_bytes, least_share * hoarding->most.reserved, 1.0}))
    return {};
  return {reserve_finding(*hoarding)};
}

}  // namespace opscope
