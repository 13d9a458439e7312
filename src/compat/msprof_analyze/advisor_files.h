#pragma once

#include <string>
#include <string_view>

#include "report/report.h"

namespace opscope {

// The findings and evidence of `advise` that belong to "all", "computation" or "schedule".
Report part_of_advice(Report advice, std::string_view part);

// A row for each finding, under the original's categories.
Table problems_sheet(const Report& advice, bool in_chinese);

// That sheet, and one with the evidence of each finding.
std::string advisor_workbook(const Report& advice, bool in_chinese);

}  // namespace opscope
