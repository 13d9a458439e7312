#include "sql/run_tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/spelling.h"
#include "base/text.h"

namespace opscope::sql {

RunTables::RunTables(SqlSource source, Budget& budget)
    : source_(std::move(source)), budget_(budget), profiles_(*source_.run, source_.selection, budget) {}

Relation RunTables::relation(const std::string& name) {
  const auto model = std::ranges::find(model_tables(), std::string_view(name), &ModelTable::name);
  if (model != model_tables().end()) return profiles_.relation(*model);
  std::shared_ptr<const Table> table;
  budget_.set_aside(true, [&] { table = view_table(name); });
  return view_relation(name, table);
}

std::vector<Warning> RunTables::warnings() const {
  std::vector<Warning> warnings = profiles_.warnings();
  if (source_.run->counts_cycles) {
    warnings.push_back({"sql.counts_cycles", source_.run->path, 1,
                        "The profile counts cycles, so columns that end in _ns hold cycles, and views name theirs "
                        "_cycles. --clock-mhz gives times."});
  }
  for (const auto& computed : reports_) add_new_warnings(warnings, computed.second->warnings);
  return warnings;
}

std::shared_ptr<const Table> RunTables::view_table(const std::string& name) {
  const auto has_name = [&](const ViewTable& one) { return one.table.name == name; };
  const std::vector<ViewTable> tables =
      std::ranges::any_of(standing_view_tables(), has_name) ? standing_view_tables() : view_tables_of(source_);
  const auto found = std::ranges::find_if(tables, has_name);
  if (found == tables.end()) {
    std::vector<std::string> names;
    for (const ModelTable& table : model_tables()) names.emplace_back(table.name);
    for (const ViewTable& one : tables) names.push_back(one.table.name);
    if (const std::optional<std::string> nearest = nearest_name(name, names))
      throw Error(fmt::format("there is no table '{}'; did you mean '{}'?", name, *nearest));
    throw Error(fmt::format("there is no table '{}'; the tables are: {}", name, join(names, ", ")));
  }
  const std::shared_ptr<const Report> report = report_of(*found);
  const auto table = std::ranges::find(report->tables, found->name_in_view, &Table::name);
  if (table != report->tables.end()) return {report, &*table};
  return std::make_shared<Table>(Table{.columns = found->table.columns});
}

std::shared_ptr<const Report> RunTables::report_of(const ViewTable& table) {
  const std::pair key(table.view->name, table.grouping);
  if (const auto known = reports_.find(key); known != reports_.end()) return known->second;
  std::shared_ptr<const Report> report =
      source_.report_of && table.grouping.empty() ? source_.report_of(*table.view) : nullptr;
  if (!report) {
    const Request request{.runs = {source_.run}, .selection = source_.selection, .settings = source_.settings};
    report = std::make_shared<Report>(run_view(*table.view, grouped_by(request, table.grouping)));
  }
  return reports_[key] = report;
}

}  // namespace opscope::sql
