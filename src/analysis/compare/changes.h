#pragma once

#include "analysis/compare/side.h"
#include "report/table.h"

namespace opscope {

// One figure on both sides, per step.
struct PartChange {
  std::string name;
  std::optional<Nanos> base;  // Null where that side has no such row.
  std::optional<Nanos> now;
  double base_calls = 0;
  double new_calls = 0;
  std::optional<double> spread;  // The two sides' step-to-step standard deviations, added in quadrature.

  Nanos delta() const { return now.value_or(0) - base.value_or(0); }
  std::optional<bool> within_noise() const;
};

PartChange step_time_change(const Side& base, const Side& now);

// A change for each row of either side, largest first.
std::vector<PartChange> changes_of(const Side& base, const Side& now, Sums Side::*sums);

// The parts of the step, by device time where both sides have it, and "unexplained" so that they add up exactly.
std::vector<PartChange> step_changes(const Side& base, const Side& now);

Table changes_table(std::string name, std::string title, Column first_column, const std::vector<PartChange>& changes);

}  // namespace opscope
