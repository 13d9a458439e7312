#pragma once

#include <string_view>

#include "report/report.h"

namespace opscope {

// Heads each finding of `advise` with what it means and what to do, in Chinese. Its English text follows, since that
// holds the figures and names. A rule without a translation stays as it is.
void put_into_chinese(Report& advice);

// The original's Chinese name for what a rule finds, or ours; the rule's id where there is neither.
std::string_view chinese_category(std::string_view rule);

}  // namespace opscope
