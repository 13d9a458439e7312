#pragma once

#include <string>

#include "report/report.h"

namespace opscope {

// A value as people read it. Text comes back whole and unescaped; null is a dash.
std::string human_value(const Value& value, Unit unit);

constexpr bool is_textual(Unit unit) { return unit == Unit::kText || unit == Unit::kSymbol; }

// A warning's message with its count and position: "... (3 times, first at byte 1,024)".
std::string warning_text(const Warning& warning);

// A finding's title with its rank and saving.
std::string finding_headline(const Finding& finding);
// "2 minor findings folded away: a.b, c.d"; empty where there is none.
std::string minor_findings_line(const std::vector<Finding>& findings);

}  // namespace opscope
