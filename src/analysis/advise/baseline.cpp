#include "analysis/advise/baseline.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"

namespace opscope {
namespace {

void add_growth(const Table& changes, std::string rule, std::string_view what, Nanos least,
                std::vector<Finding>& findings) {
  constexpr size_t kNamed = 3;
  std::vector<std::string> names;
  Nanos total = 0;
  for (size_t row = 0; row < changes.rows.size(); ++row) {
    const Nanos delta = *changes.at(row, "delta_ns").integer();
    if (delta <= least || changes.at(row, "within_noise") == Value(true)) continue;
    total += delta;
    if (names.size() < kNamed)
      names.push_back(fmt::format("{} +{}", exact_text(changes.at(row, "name")), human_duration(delta)));
  }
  if (names.empty()) return;
  findings.push_back({.rule = std::move(rule),
                      .title = fmt::format("{} longer than in the baseline: {}", what, join(names, "; ")),
                      .advice = fmt::format("`opscope compare BASELINE PATH --table {}` lists them all.", changes.name),
                      .saving = total,
                      .saving_is_bound = true});
}

}  // namespace

std::vector<Finding> baseline_findings(const Report& comparison) {
  const Nanos least = *comparison.table("compared_figures").at(0, "new").integer() / 100;
  std::vector<Finding> findings;
  for (const Table& table : comparison.tables) {
    if (table.name == "changes") add_growth(table, "baseline.slower-part", "Parts of the step take", least, findings);
    if (table.name == "operator_changes")
      add_growth(table, "baseline.slower-operators", "Operators keep the device", least, findings);
  }
  return findings;
}

}  // namespace opscope
