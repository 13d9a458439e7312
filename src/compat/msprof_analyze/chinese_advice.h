#pragma once

#include <string>
#include <string_view>

#include "render/render.h"
#include "report/report.h"

namespace opscope {

// Translates a report of `advise`. Names from the profile stay as they are.
void put_into_chinese(Report& advice);

// These render such a report.
std::string chinese_text(const Report& advice, const RenderOptions& options);
std::string chinese_html(const Report& advice);

// The original's Chinese name for what a rule finds, or ours; the rule's id where there is neither.
std::string_view chinese_category(std::string_view rule);

}  // namespace opscope
