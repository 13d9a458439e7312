#pragma once

#include <string>
#include <vector>

#include "export/redactor.h"
#include "views/common/view.h"

namespace opscope {

// The views that are asked this share their work, if the run is one profile. It is loaded here.
Request request_for_all_views(const Run& run, const Selection& selection, const UserSettings& settings);

// The report of each view that takes one run and that the run has data for, in the order of the list of views. Each is
// titled as its view is.
std::vector<Report> reports_of_run(const Request& request);

// Their findings, largest first, and their warnings; each once.
Report findings_and_warnings(const std::vector<Report>& reports);

// Those reports as one file. `format` is "html" or "xlsx".
std::string render_run_report(const Run& run, std::vector<Report> reports, std::string_view format, Redactor redactor);

}  // namespace opscope
