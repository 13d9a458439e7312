#include "views/advice/cases.h"
#include "views/advice/rules.h"
#include "views/memory/fit.h"
#include "views/memory/peak.h"
#include "views/memory/verdict.h"

namespace opscope {
namespace {

std::vector<SpaceUse> spaces_of(const RuleContext& run) {
  return space_uses(run.selected(), BlockOwners(run.selected(), false));
}

Verdict check_out_of_memory(const RuleContext& run, const Limits& /*limits*/) {
  if (std::ranges::all_of(run.profile().memory, [](const MemorySpace& space) { return space.refusals.empty(); }))
    return {};
  const BlockOwners owners(run.selected(), false);
  const std::vector<SpaceUse> spaces = space_uses(run.selected(), owners);
  if (spaces.empty()) return {};
  const MemoryFit fit = fit_of(run.selected(), spaces, owners, 1);
  return {.findings = fit.findings(), .weight = std::get<0>(fit.urgency()) ? 1 : 0};
}

Verdict only_rule(std::vector<Finding> findings, std::string_view rule) {
  std::erase_if(findings, [&](const Finding& finding) { return finding.rule != rule; });
  return {std::move(findings)};
}

Verdict check_growth(const RuleContext& run, const Limits& limits) {
  if (run.selected().steps().size() < 3) return not_checked("It takes three steps to tell.");
  return {growth_findings(spaces_of(run), limits["mebibytes"] * (1 << 20))};
}

Verdict check_reserve(const RuleContext& run, const Limits& limits) {
  const std::vector<SpaceUse> spaces = spaces_of(run);
  if (std::ranges::all_of(spaces, [](const SpaceUse& use) { return use.most.reserved == kUnknown; }))
    return not_checked("The profile does not say how much memory is reserved.");
  return {reserve_findings(spaces, limits["mebibytes"] * (1 << 20), limits["share"])};
}

}  // namespace

std::vector<Rule> memory_rules() {
  std::vector<Rule> rules = {
      {.id = "memory.growth",
       .trigger = "Memory grows by {mebibytes} MiB in every step after the first",
       .needs = {Facet::kMemory},
       .thresholds = {{"mebibytes", kNotableGrowth >> 20}},
       .check = check_growth},
      {.id = "memory.unused_reserve",
       .trigger = "{mebibytes} MiB, and {share} of what is reserved, is unused even at the peak",
       .needs = {Facet::kMemory},
       .thresholds = {{"mebibytes", kNotableReserve >> 20}, {"share", kNotableReserveShare}},
       .check = check_reserve},
      {.id = "memory.late-deallocation",
       .trigger = "A tensor is held at the peak of L1 after its last use",
       .platform = kTenstorrent,
       .needs = {Facet::kMemoryMap},
       .check =
           [](const RuleContext& run, const Limits&) {
             return only_rule(memory_map_findings(run.profile()), "memory.late-deallocation");
           }},
      {.id = "memory.operation-failed",
       .trigger = "An operation raised an error",
       .platform = kTenstorrent,
       .needs = {Facet::kMemoryMap},
       .check = [](const RuleContext& run,
                   const Limits&) { return only_rule(memory_map_findings(run.profile()), "memory.operation-failed"); }},
  };
  for (Rule& rule : rules) rule.saves_no_time = true;
  // It saves no time either, but a summary must not pass it over.
  rules.push_back({.id = "memory.out-of-memory",
                   .trigger = "An allocator refused a request",
                   .needs = {Facet::kMemory},
                   .check = check_out_of_memory});
  return rules;
}

}  // namespace opscope
