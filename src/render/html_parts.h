#pragma once

#include <string>
#include <string_view>

#include "report/report.h"

// The pieces of an HTML page. Each returns markup in which all text from a report is escaped.

namespace opscope::html {

// Fit for an element's content and for an attribute in double quotes.
std::string escaped(std::string_view text);

std::string table_markup(const Table& table, size_t most_rows);

// Empty when there is nothing to draw.
std::string chart_markup(const Chart& chart, const Table& table);

extern const std::string_view kStyle;
extern const std::string_view kScript;

}  // namespace opscope::html
