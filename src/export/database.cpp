#include "export/database.h"

#include <algorithm>
#include <set>

#include "export/database_writer.h"
#include "export/run_report.h"
#include "sql/view_tables.h"
#include "views/list/views.h"

namespace opscope {
namespace {

void write_model_tables(const Run& run, const Selection& selection, DatabaseWriter& writer) {
  sql::Budget budget({.memory_bytes = INT64_MAX / 2});
  sql::Profiles profiles(run, selection, budget);
  std::vector<sql::Relation> relations;
  for (const sql::ModelTable& table : sql::model_tables())
    writer.create(relations.emplace_back(profiles.relation(table)));
  for (const sql::PartKey key : profiles.keys()) {
    const auto held_for_all_tables = profiles.load(key.profile);
    for (const sql::Relation& relation : relations) writer.insert(relation, key);
  }
}

const View& view_of(const Report& report) {
  return *std::ranges::find(all_views(), std::string_view(report.title), &View::title);
}

// The tables of the same views under each value of their option --by.
std::vector<std::pair<std::string, Table>> grouped_tables(const std::vector<Report>& reports, const Request& request) {
  std::vector<std::pair<std::string, Table>> tables;
  for (const Report& report : reports) {
    for (const std::string_view grouping : sql::groupings_of(view_of(report))) {
      if (grouping.empty()) continue;
      for (Table& table : run_view(view_of(report), sql::grouped_by(request, grouping)).tables)
        tables.emplace_back(sql::sql_name(view_of(report), table.name, grouping), std::move(table));
    }
  }
  return tables;
}

}  // namespace

std::vector<Warning> export_database(const Run& run, const Selection& selection, const std::string& path,
                                     Redactor redactor, const UserSettings& settings) {
  DatabaseWriter writer(path, redactor);
  const Request request = request_for_all_views(run, selection, settings);
  std::vector<Report> reports;
  std::vector<std::pair<std::string, Table>> grouped;
  const auto run_views = [&] {
    reports = reports_of_run(request);
    grouped = grouped_tables(reports, request);
  };
  // SQLite writes on one core, so the views are worked out meanwhile.
  parallel_invoke({[&] { write_model_tables(run, selection, writer); }, run_views});
  std::set<std::string> written;
  for (const Report& report : reports) {
    for (const Table& table : report.tables) {
      const std::string name = sql::sql_name(view_of(report), table.name);
      if (written.insert(name).second) writer.add(name, table);
    }
  }
  for (const auto& [name, table] : grouped) {
    if (written.insert(name).second) writer.add(name, table);
  }
  // So that a query which works on one export works on all.
  for (const sql::ViewTable& one : sql::standing_view_tables()) {
    if (written.insert(one.table.name).second) writer.add(one.table.name, {.columns = one.table.columns});
  }

  writer.commit();
  return findings_and_warnings(reports).warnings;
}

}  // namespace opscope
