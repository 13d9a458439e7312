#include "views/compare/snapshots.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "catalog/frames.h"
#include "views/common/visit.h"
#include "views/memory/verdict.h"

namespace opscope {
namespace {

bool is_of_snapshots(const Run& run) try {
  return std::ranges::any_of(run.entries.front().load()->memory, &MemorySpace::is_snapshot);
} catch (const FileError&) {
  return false;  // The comparison of times reports it.
}

SpaceUse fullest_of_run(const Request& request, const Run& run) {
  std::vector<SpaceUse> spaces;
  reduce_profiles(
      request, run, [](const Scope& scope) { return space_uses(scope, BlockOwners(scope, false)); },
      [&](const std::vector<SpaceUse>& some) {
        if (!some.empty()) spaces.push_back(fullest_space(some));
      });
  if (spaces.empty()) throw FileError(run.path, "no memory is recorded in the selection");
  return fullest_space(spaces);
}

// Lines move and folders differ from one version of the code to the next, so neither is part of the name.
std::string function_of(const HeldMemory& held) {
  const std::optional<PythonFrame> frame = parse_frame(short_source(held.source));
  return frame ? fmt::format("{}: {}", frame->file, frame->function) : held.owner;
}

Table peak_changes_table(const SpaceUse& base, const SpaceUse& now) {
  std::map<std::string, std::pair<int64_t, int64_t>> functions;
  for (const HeldMemory& held : base.at_peak) functions[function_of(held)].first += held.bytes;
  for (const HeldMemory& held : now.at_peak) functions[function_of(held)].second += held.bytes;
  Table table{.name = "peak_changes",
              .title = "Alive at the peak",
              .columns = {{"name", Unit::kText, "Function"},
                          {"base_bytes", Unit::kBytes, "Base", kAdditive},
                          {"new_bytes", Unit::kBytes, "New", kAdditive},
                          {"delta_bytes", Unit::kBytes, "Change", kAdditive}},
              .text_rows = 12};
  for (const auto& [name, bytes] : functions)
    table.add_row({name, bytes.first, bytes.second, bytes.second - bytes.first});
  std::ranges::stable_sort(table.rows, std::greater<>(),
                           [](const Row& row) { return std::abs(*row.back().integer()); });
  return table;
}

}  // namespace

std::optional<Report> compare_snapshots(const Request& request, const std::vector<Gate>& gates) {
  const Run &before = *request.runs.front(), &after = *request.runs.back();
  if (!is_of_snapshots(before) || !is_of_snapshots(after)) return std::nullopt;
  const SpaceUse base = fullest_of_run(request, before), now = fullest_of_run(request, after);
  const auto figure = [](const char* name, int64_t from, int64_t to) {
    return ComparedFigure{name, Unit::kBytes, static_cast<double>(from), static_cast<double>(to)};
  };
  const std::vector<ComparedFigure> figures = {figure(kPeakMemoryFigure, base.most.allocated, now.most.allocated),
                                               figure("reserved_memory", base.most.reserved, now.most.reserved)};
  Report report{
      .title = fmt::format("From {} to {}", before.path, after.path),
      .facts = {{"Peak memory", change_text(figures.front())},
                {"Reserved", change_text(figures.back())},
                {"Compared", fmt::format("{} with {}", base.full_place(), now.full_place())}},
      .charts = {{.title = "Largest changes at the peak",
                  .table = "peak_changes",
                  .x = "name",
                  .y = {"base_bytes", "new_bytes"},
                  .limit = 12}},
      .tables = {peak_changes_table(base, now), figures_table(figures),
                 changes_table("changes", "Changes per step", {"name", Unit::kText, "Part of the step"}, {})}};
  report.tables.back().text_rows = 0;
  for (const Gate& gate : gates) check_gate(gate, figures, {}, report);
  return report;
}

}  // namespace opscope
