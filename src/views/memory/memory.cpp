#include "views/memory/memory.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "views/common/table_edits.h"
#include "views/common/tally.h"
#include "views/common/visit.h"
#include "views/memory/buffers.h"
#include "views/memory/fit.h"
#include "views/memory/records.h"
#include "views/memory/verdict.h"

namespace opscope {
namespace {

using Spaces = std::vector<SpaceUse>;

struct MemoryDigest {
  Spaces spaces;
  MemoryRecords records;
  MapHeadline map;
  std::set<std::string> passed_over;  // The spaces that --space left out.
  std::vector<Warning> warnings;
  std::string stacks_hint;
  std::optional<MemoryFit> fit;
};

// Text output shows the blocks and operators only to someone who is looking for some.
bool lists_blocks(const Request& request) {
  return !request.text("search").empty() || request.integer("min-bytes") || request.integer("max-bytes");
}

int64_t rank_count(const Run& run) {
  return std::ranges::count(run.entries, run.entries.front().capture, &RunEntry::capture);
}

MemoryDigest digest_memory(const Scope& scope, const Request& request) {
  MemoryDigest digest;
  const Profile& profile = scope.profile();
  if (profile.memory.empty()) return digest;
  if (request.text("space").empty()) digest.map = MapHeadline(profile);
  digest.stacks_hint = stacks_hint(profile);
  const BlockOwners owners(scope, request.text("owner") == "innermost");
  for (const MemorySpace& space : profile.memory) {
    if (!request.text("space").empty() && lower(request.text("space")) != lower(profile.strings[space.name])) {
      digest.passed_over.emplace(profile.strings[space.name]);
      continue;
    }
    const LevelCurve curve(space);
    const std::optional<LevelCurve::Peak> peak = curve.peak(selected_windows(scope));
    if (!peak) continue;
    const std::vector<bool> alive = alive_at_level(space, peak->level);
    digest.spaces.push_back(space_use(scope, space, owners, curve, *peak, alive));
    if (request.is_for_text && !lists_blocks(request)) continue;
    add_records({scope, space, digest.spaces.back(), owners, alive}, request.integer("min-bytes").value_or(0),
                request.integer("max-bytes").value_or(INT64_MAX), digest.records);
  }
  if (!digest.spaces.empty()) digest.fit = fit_of(scope, digest.spaces, owners, rank_count(request.run()));
  if (std::ranges::any_of(digest.spaces, &SpaceUse::is_relative)) {
    digest.warnings.push_back({"memory.relative", profile.file, 1,
                               "The profile records changes but no totals, so figures count from the start of the "
                               "capture and leave out what was held before it."});
  }
  return digest;
}

Value gap(int64_t reserved, int64_t allocated) {
  return reserved == kUnknown || allocated == kUnknown ? Value() : Value(reserved - allocated);
}

Table peaks_table(const Spaces& spaces) {
  Table table{.name = "peaks",
              .title = "Peaks",
              .columns = space_columns({{"peak_bytes", Unit::kBytes, "Peak"},
                                        {"peak_reserved_bytes", Unit::kBytes, "Reserved"},
                                        {"unused_reserved_bytes", Unit::kBytes, "Gap"},
                                        {"growth_bytes", Unit::kBytes, "Growth a step"},
                                        {"counted_per", Unit::kText, "For each"},
                                        {"capacity_bytes", Unit::kBytes, "Capacity", kOptional},
                                        {"step", Unit::kId, "Step", kOptional},
                                        {"stage", Unit::kText, "Stage", kOptional},
                                        {"operator", Unit::kText, "Reached by", kOptional | kSpanName},
                                        {"time_ns", Unit::kNanos, "Time", kDetail | kDuringCall},
                                        {"reserved_at_peak_bytes", Unit::kBytes, "Reserved at the peak", kDetail},
                                        {"high_water_bytes", Unit::kBytes, "Most ever allocated", kDetail},
                                        {"relative", Unit::kBoolean, "Relative", kDetail}}),
              .text_rows = 10};
  for (const SpaceUse& use : spaces) {
    table.add_row(
        space_row(use, {known_or_null(use.most.allocated), known_or_null(use.most.reserved),
                        gap(use.most.reserved, use.most.allocated), use.growth, text_or_null(use.counted_per),
                        use.capacity, use.peak_step, text_or_null(use.peak_stage), text_or_null(use.peak_owner),
                        use.lacks_times ? Value() : Value(use.most.time), known_or_null(use.reserved_at_peak),
                        known_or_null(use.most.peak_allocated), use.is_relative}));
  }
  hide_idle_columns(table, {"capture"});
  return table;
}

Table owners_table(std::string name, std::string title, const Spaces& spaces) {
  Table table{.name = std::move(name),
              .title = std::move(title),
              .columns = space_columns({{"operator", Unit::kText, "Allocated by", kSpanName},
                                        {"bytes", Unit::kBytes, "Size", kAdditive},
                                        {"share", Unit::kPercent, "Share", kAdditive},
                                        {"blocks", Unit::kCount, "Blocks", kAdditive},
                                        {"stage", Unit::kText, "Stage"},
                                        {"source", Unit::kText, "In"},
                                        {"module", Unit::kText, "Module", kOptional},
                                        {"largest_bytes", Unit::kBytes, "Largest", kOptional}}),
              .text_rows = 0};
  for (const SpaceUse& use : spaces) {
    for (const HeldMemory& held : use.at_peak) {
      table.add_row(space_row(
          use, {held.owner, held.bytes, percent_of(held.bytes, use.most.allocated), held.blocks,
                text_or_null(held.stage), text_or_null(held.source), text_or_null(held.module), held.largest}));
    }
  }
  return table;
}

Table memory_steps_table(Spaces spaces) {
  std::stable_partition(spaces.begin(), spaces.end(), [](const SpaceUse& use) { return use.device.has_value(); });
  Table table{.name = "memory_steps",
              .title = "From step to step",
              .columns = space_columns({{"step", Unit::kId, "Step"},
                                        {"start_bytes", Unit::kBytes, "At start"},
                                        {"peak_bytes", Unit::kBytes, "Peak"},
                                        {"end_bytes", Unit::kBytes, "At end"},
                                        {"growth_bytes", Unit::kBytes, "Growth", kAdditive},
                                        {"reserved_bytes", Unit::kBytes, "Reserved at end", kOptional},
                                        {"place", Unit::kText, "Place", kDetail}})};
  for (const SpaceUse& use : spaces) {
    for (const StepMemory& step : use.steps) {
      table.add_row(space_row(use, {step.step, step.start.allocated, step.most.allocated, step.end.allocated,
                                    step.growth(), known_or_null(step.end.reserved), use.place()}));
    }
  }
  table.text_rows = table.rows.size() > spaces.size() ? 12 : 0;
  return table;
}

// Moves the rows of one space's profile to the top, and returns how many they are.
size_t put_profile_first(const SpaceUse& use, Table& table) {
  const size_t rank = table.column_index("rank"), capture = table.column_index("capture");
  const auto others = std::stable_partition(table.rows.begin(), table.rows.end(), [&](const Row& row) {
    return row[rank] == use.rank && row[capture] == use.capture;
  });
  return others - table.rows.begin();
}

// The curves of many ranks would be a tangle, so only the profile with the fullest space is drawn.
std::vector<Chart> memory_charts(const SpaceUse& fullest, Table& levels, Table& steps) {
  const auto lines = [&](std::string_view title, Table& table, std::string x, std::vector<std::string> y) {
    const size_t own = put_profile_first(fullest, table);
    const std::string whose =
        own < table.rows.size() ? fmt::format(", on rank {}, which peaks highest", fullest.rank) : "";
    return Chart{.kind = ChartKind::kLines,
                 .title = fmt::format("{}{}", title, whose),
                 .table = table.name,
                 .x = std::move(x),
                 .y = std::move(y),
                 .series = "place",
                 .limit = own};
  };
  std::vector<Chart> charts = {
      lines("Allocated and reserved", levels, "time_ns", {"allocated_bytes", "reserved_bytes"}),
      {.title = "Alive at the highest peak", .table = "highest_peak", .x = "operator", .y = {"bytes"}, .limit = 10}};
  if (fullest.steps.size() > 1)
    charts.push_back(lines("From step to step", steps, "step", {"peak_bytes", "end_bytes"}));
  if (fullest.most.peak_allocated != kUnknown) {
    charts.push_back(lines("The allocator's high-water marks", levels, "time_ns",
                           {"high_water_bytes", "high_water_reserved_bytes"}));
  }
  return charts;
}

void finish_records(const Request& request, MemoryRecords& records) {
  const std::string_view search = request.text("search");
  keep_matching_rows(records.blocks, search, {"operator", "freed_by", "module", "source"});
  keep_matching_rows(records.by_operator, search, {"operator"});
  records.blocks.sort({descending("bytes")});
  records.by_operator.sort({descending("increase_bytes"), descending("allocated_bytes")});
  if (lists_blocks(request)) records.blocks.text_rows = 15;
  if (!search.empty()) records.by_operator.text_rows = 10;
}

Report analyse_memory(const Request& request) {
  MemoryDigest all;
  std::vector<RefusedRequest> refused;
  reduce_profiles(
      request, request.run(), [&](const Scope& scope) { return digest_memory(scope, request); },
      [&](MemoryDigest digest) {
        all.spaces.insert(all.spaces.end(), digest.spaces.begin(), digest.spaces.end());
        all.records.merge(std::move(digest.records));
        all.passed_over.merge(digest.passed_over);
        all.map.merge(digest.map);
        if (digest.fit) {
          refused.insert(refused.end(), digest.fit->refused.begin(), digest.fit->refused.end());
          if (!all.fit || digest.fit->urgency() > all.fit->urgency()) all.fit = std::move(digest.fit);
        }
        if (all.stacks_hint.empty()) all.stacks_hint = digest.stacks_hint;
        all.warnings.insert(all.warnings.end(), digest.warnings.begin(), digest.warnings.end());
      });
  if (all.spaces.empty() && !all.passed_over.empty()) {
    throw FileError(request.run().path,
                    fmt::format("there is no memory space '{}'; its spaces are: {}", request.text("space"),
                                join({all.passed_over.begin(), all.passed_over.end()}, ", ")));
  }
  finish_records(request, all.records);
  Table steps = memory_steps_table(all.spaces);
  Report report{.tables = {peaks_table(all.spaces), owners_table("highest_peak", "Alive at the peak", {})},
                .warnings = all.warnings};
  if (!all.spaces.empty()) {
    const SpaceUse& fullest = fullest_space(all.spaces);
    report.facts = all.map.facts.empty() ? memory_facts(fullest, request.time_text) : all.map.facts;
    for (const std::vector<Finding>& some :
         {all.fit->findings(), growth_findings(all.spaces), reserve_findings(all.spaces), all.map.findings}) {
      report.findings.insert(report.findings.end(), some.begin(), some.end());
    }
    if (!all.stacks_hint.empty()) report.facts.push_back({"Your code", all.stacks_hint});
    report.charts = memory_charts(fullest, all.records.levels, steps);
    report.tables.back() =
        owners_table("highest_peak", "Alive at the peak of " + fullest.full_place(), {with_modules_merged(fullest)});
    report.tables.back().text_rows = 10;
  }
  add_fit(all.fit ? &*all.fit : nullptr, report);
  report.tables.push_back(refusals_table(refused));
  report.tables.push_back(std::move(steps));
  report.tables.push_back(std::move(all.records.by_operator));
  report.tables.push_back(std::move(all.records.blocks));
  report.tables.push_back(owners_table("peak_owners", "Alive at each peak", all.spaces));
  report.tables.push_back(std::move(all.records.levels));
  for (size_t index = 1; index < report.tables.size(); ++index) {
    Table& table = report.tables[index];
    hide_idle_columns(table, {"rank", "capture", "device", "space", "pool"});
  }
  return report;
}

}  // namespace

View memory_view() {
  return {
      .name = "memory",
      .title = "Memory",
      .description = "Why memory ran out, what is alive at the peak, what would lower it, and growth from step to step",
      .options = {{"space", OptionType::kText, "Only this kind of memory, such as device or host"},
                  {"owner",
                   OptionType::kChoice,
                   "Which of nested operators owns a block",
                   {"outermost", "innermost"},
                   "outermost"},
                  {"search", OptionType::kText, "List the blocks of operators whose name contains this"},
                  {"min-bytes", OptionType::kInteger, "List blocks of at least this size"},
                  {"max-bytes", OptionType::kInteger, "List blocks of at most this size"}},
      .needs = {Facet::kMemory},
      .analyse = analyse_memory};
}

}  // namespace opscope
