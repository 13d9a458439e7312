#pragma once

#include <span>
#include <string>

#include "report/report.h"

namespace opscope {

// One self-contained page. `head` gives its title, facts, findings and warnings, and each of `sections` its facts,
// charts and tables. A table that a later section has too is shown only there. Tables are cut to `most_rows`.
std::string render_html_page(const Report& head, std::span<const Report> sections, size_t most_rows);

}  // namespace opscope
