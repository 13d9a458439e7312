#include "views/memory/fit.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "views/common/table_edits.h"
#include "views/memory/records.h"
#include "views/memory/segments.h"
#include "views/memory/verdict.h"

namespace opscope {
namespace {

std::optional<Fact> unused_reserve_fact(const MemorySpace& space) {
  int64_t unused = 0, largest = 0, in_empty = 0;
  for (const ReservedSegment& segment : segments_at(space, kLatestTime)) {
    unused += segment.addresses.length() - segment.allocated;
    largest = std::max(largest, segment.largest_free);
    in_empty += segment.blocks.empty() ? segment.addresses.length() : 0;
  }
  if (unused <= 0) return std::nullopt;
  return Fact{"Cached", fmt::format("{} at the end, in pieces of up to {}; empty_cache() would return {}",
                                    human_bytes(unused), human_bytes(largest), human_bytes(in_empty))};
}

Table parts_table(const MemoryFit* fit) {
  Table table{.name = "peak_parts",
              .title = "What the peak is made of",
              .columns = space_columns({{"part", Unit::kText, "Part"},
                                        {"bytes", Unit::kBytes, "Size", kAdditive},
                                        {"share", Unit::kPercent, "Share", kAdditive},
                                        {"inferred", Unit::kBoolean, "From the gradients' size"}}),
              .text_rows = 0};
  for (size_t index = 0; fit != nullptr && fit->division && index < kMemoryPartCount; ++index) {
    const auto part = static_cast<MemoryPart>(index);
    const int64_t bytes = fit->division->bytes[index];
    if (bytes == 0) continue;
    table.add_row(space_row(fit->use, {part_name(part), bytes, percent_of(bytes, fit->use.most.allocated),
                                       part == MemoryPart::kParameters && fit->division->parameters_are_inferred}));
  }
  return table;
}

Table remedies_table(const MemoryFit* fit) {
  const RefusedRequest* refused = fit != nullptr && !fit->refused.empty() ? &fit->refused.back() : nullptr;
  Table table{
      .name = "remedies",
      .title = refused != nullptr ? "What would make it fit" : "What would lower the peak",
      .columns = space_columns({{"remedy", Unit::kText, "Remedy", kDetail},
                                {"action", Unit::kText, "Change", kSentence},
                                {"saves_bytes", Unit::kBytes, "Saves"},
                                {"peak_after_bytes", Unit::kBytes, refused != nullptr ? "Then needs" : "New peak"},
                                {"pool", Unit::kText, "Of"},
                                {"fits", Unit::kBoolean, "Enough"},
                                {"source", Unit::kText, "In", kDetail}}),
      .note = refused != nullptr ? "Each is priced by itself, at the request that failed. The rest of the step "
                                   "never ran, and may need more."
                                 : "Each is priced by itself, so the savings do not add up."};
  if (fit == nullptr || fit->remedies.empty()) table.text_rows = 0;
  for (const Remedy& one : fit != nullptr ? fit->remedies : std::vector<Remedy>()) {
    table.add_row(space_row(
        fit->use, {one.name, one.action, one.saves, one.peak_after, one.is_of_reserve ? "reserved" : "allocated",
                   refused != nullptr ? is_enough(one, *refused) : std::nullopt, text_or_null(one.source)}));
  }
  return table;
}

}  // namespace

std::tuple<bool, bool, bool, int64_t> MemoryFit::urgency() const {
  return {!refused.empty() && !refused.back().was_survived, !refused.empty(), use.device.has_value(),
          use.most.allocated};
}

std::vector<Finding> MemoryFit::findings() const {
  if (refused.empty()) return {};
  return {out_of_memory_finding(refused, remedies)};
}

MemoryFit fit_of(const Scope& scope, const std::vector<SpaceUse>& spaces, const BlockOwners& owners, int64_t ranks) {
  const Profile& profile = scope.profile();
  MemoryFit fit{.use = fullest_space(spaces)};
  for (const SpaceUse& use : spaces) {
    std::ranges::move(refused_requests(scope, use, owners), std::back_inserter(fit.refused));
  }
  std::ranges::stable_sort(fit.refused, {},
                           [](const RefusedRequest& one) { return std::pair(!one.was_survived, one.figures.time); });
  if (!fit.refused.empty()) fit.use = *std::ranges::find(spaces, fit.refused.back().space, &SpaceUse::index);
  const MemorySpace& space = profile.memory[fit.use.index];
  if (!fit.refused.empty()) add_holders(space, owners, fit.refused.back());
  if (space.is_snapshot) fit.unused_reserve = unused_reserve_fact(space);
  if (!fit.use.counted_per.empty() || fit.use.most.allocated <= 0) return fit;

  const BlockParts parts(profile, space);
  fit.division = parts.divide(alive_at_level(space, fit.use.peak_level), fit.use.most.allocated);
  const Refusal* refusal = fit.refused.empty() ? nullptr : &fit.refused.back().figures;
  if (space.levels.size() > 1 && (refusal == nullptr || (refusal->allocated != kUnknown && refusal->bytes != kUnknown)))
    fit.remedies = price_remedies({scope, space, fit.use, owners, parts, refusal, profile.world_size.value_or(ranks)});
  return fit;
}

void add_fit(const MemoryFit* fit, Report& report) {
  if (fit != nullptr && fit->unused_reserve) report.facts.push_back(*fit->unused_reserve);
  report.tables.push_back(parts_table(fit));
  if (fit != nullptr && fit->division && fit->division->bytes.back() < fit->use.most.allocated) {
    report.charts.insert(report.charts.begin(), {.kind = ChartKind::kShare,
                                                 .title = report.tables.back().title,
                                                 .table = "peak_parts",
                                                 .x = "part",
                                                 .y = {"bytes"}});
  }
  report.tables.push_back(remedies_table(fit));
}

}  // namespace opscope
