#pragma once

#include "analysis/compare/changes.h"
#include "report/report.h"

namespace opscope {

// A condition of --fail-if: a figure grew by more than a percentage or an amount.
struct Gate {
  std::string text;
  std::string figure;
  double limit = 0;
  Unit unit = Unit::kPercent;  // Or kNanos or kBytes.
};

// Reads "step_time>5%,aten::mm>2ms". Throws Error.
std::vector<Gate> parse_gates(std::string_view text);

// A finding if the gate trips. Throws Error if the runs lack its figure, since a gate must not pass unseen.
std::optional<Finding> check_gate(const Gate& gate, const Side& base, const Side& now);

// "68.0 ms → 107 ms (+39.0 ms, +57.4%)"
std::string change_text(const PartChange& change, Unit unit);

// Per step. Null unless both sides have the figure.
std::optional<PartChange> device_time_change(const Side& base, const Side& now);
std::optional<PartChange> peak_memory_change(const Side& base, const Side& now);

}  // namespace opscope
