#include "export/run_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.h"
#include "render/html.h"
#include "render/render.h"
#include "sql/view_tables.h"
#include "views/common/visit.h"
#include "views/list/views.h"

namespace opscope {
namespace {

constexpr size_t kMostRowsOnAPage = 2000;  // So that the file stays small enough to send.

// Of those that any view needs. This also checks the selection.
std::set<Facet> facets_present(Request request) {
  std::set<Facet> needed, present;
  for (const View& view : all_views()) needed.insert(view.needs.begin(), view.needs.end());
  Visits visits;
  request.visits = &visits;
  const auto facets_of = [&](const Scope& scope) {
    std::set<Facet> facets = needed;
    std::erase_if(facets, [&](Facet facet) { return !scope.profile().has(facet); });
    return facets;
  };
  reduce_profiles(request, request.run(), facets_of, [&](std::set<Facet> facets) { present.merge(facets); });
  return present;
}

}  // namespace

Request request_for_all_views(const Run& run, const Selection& selection, const UserSettings& settings) {
  Request request{.runs = {&run}, .selection = selection, .settings = settings};
  if (run.entries.size() == 1) request.shared = std::make_shared<SharedResults>(run.entries.front().load());
  return request;
}

std::vector<Report> reports_of_run(const Request& request) {
  const Run& run = request.run();
  const std::set<Facet> present = facets_present(request);
  std::vector<Report> reports;
  for (const View& view : all_views()) {
    const bool has_data =
        std::ranges::all_of(view.needs, [&](Facet facet) { return present.contains(facet) || run.has_beside(facet); });
    if (view.required_inputs > 1 || !has_data) continue;
    try {
      reports.push_back(run_view(view, request));
      reports.back().title = view.title;
    } catch (const Error& error) {
      if (reports.empty()) throw;
      const std::string message = fmt::format("The view {} is left out: {}.", view.name, error.what());
      reports.front().warnings.push_back({"report.view_left_out", run.path, 1, message});
    }
  }
  return reports;
}

Report findings_and_warnings(const std::vector<Report>& reports) {
  Report all;
  std::set<std::tuple<std::string, std::string, std::optional<int64_t>>> seen;
  for (const Report& report : reports) {
    sql::add_new_warnings(all.warnings, report.warnings);
    for (const Finding& one : report.findings) {
      if (seen.emplace(one.rule, one.title, one.rank).second) all.findings.push_back(one);
    }
  }
  std::ranges::stable_sort(all.findings, std::greater<>(), &Finding::saving);
  return all;
}

std::string render_run_report(const Run& run, std::vector<Report> reports, std::string_view format, Redactor redactor) {
  for (Report& report : reports) report = redactor.redacted(std::move(report));
  Report whole = findings_and_warnings(reports);
  whole.title = fmt::format("Report of {}", redactor.text(run.path));
  if (format == "html") return render_html_page(whole, reports, kMostRowsOnAPage);
  if (format != "xlsx") throw Error(fmt::format("a report is html or xlsx, not '{}'", format));
  for (const Report& report : reports) {
    for (const Fact& fact : report.facts) whole.facts.push_back({report.title + ": " + fact.label, fact.text});
    for (const Table& table : report.tables) {
      if (std::ranges::count(whole.tables, table.name, &Table::name) == 0) whole.tables.push_back(table);
    }
  }
  return render_xlsx(whole, {});
}

}  // namespace opscope
