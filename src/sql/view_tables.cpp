#include "sql/view_tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "sql/model_tables.h"
#include "views/list/views.h"

namespace opscope::sql {
namespace {

std::vector<ViewTable>::iterator find_named(std::vector<ViewTable>& tables, const std::string& name) {
  return std::ranges::find(tables, name, [](const ViewTable& one) { return one.table.name; });
}

// A table that several views show, as the summary does the kernels, is taken from the one that shows it soonest.
std::vector<ViewTable> tables_from_views(const Request& request) {
  std::vector<ViewTable> tables;
  std::map<std::string, size_t> places;
  for (const View& view : all_views()) {
    for (const std::string_view grouping : groupings_of(view)) {
      Report report;
      try {
        report = run_view(view, grouped_by(request, grouping));
      } catch (const Error&) {
        continue;  // It needs a second run, an option, or data that this run lacks.
      }
      for (size_t place = 0; place < report.tables.size(); ++place) {
        const Table& table = report.tables[place];
        const std::string name = sql_name(view, table.name, grouping);
        if (places.contains(name)) {
          if (places[name] <= place || !grouping.empty()) continue;
          tables.erase(find_named(tables, name));
        }
        places[name] = place;
        const std::string description =
            fmt::format("{} (opscope {}{}{})", table.title, view.name, grouping.empty() ? "" : " --by ", grouping);
        tables.push_back({&view, table.name, {name, description, table.columns}, grouping});
      }
    }
  }
  return tables;
}

}  // namespace

std::vector<std::string_view> groupings_of(const View& view) {
  std::vector<std::string_view> groupings = {""};
  const auto by = std::ranges::find(view.options, "by", &Option::name);
  if (by != view.options.end())
    std::ranges::copy_if(by->choices, std::back_inserter(groupings),
                         [&](std::string_view one) { return one != by->fallback; });
  return groupings;
}

Request grouped_by(Request request, std::string_view grouping) {
  if (!grouping.empty()) request.options["by"] = grouping;
  return request;
}

std::string sql_name(const View& view, std::string_view table, std::string_view grouping) {
  if (!grouping.empty() && table == view.name) return fmt::format("{}_by_{}", table, grouping);
  const bool taken = std::ranges::count(model_tables(), table, &ModelTable::name) > 0;
  return taken ? fmt::format("{}_{}", view.name, table) : std::string(table);
}

const std::vector<ViewTable>& standing_view_tables() {
  static const Run kEmptyRun{.entries = {{.load = [] { return std::make_shared<const Profile>(); }}}};
  static const std::vector<ViewTable> kTables = tables_from_views({.runs = {&kEmptyRun}});
  return kTables;
}

std::vector<ViewTable> view_tables_of(const SqlSource& source) {
  constexpr size_t kSampledRanks = 2;
  Selection sample{.ranks = source.selection.ranks, .step_marker = source.selection.step_marker};
  if (sample.ranks.empty()) {
    for (const RunEntry& entry : source.run->entries) {
      if (sample.ranks.empty() || sample.ranks.back() != entry.rank) sample.ranks.push_back(entry.rank);
    }
  }
  sample.ranks.resize(std::min(sample.ranks.size(), kSampledRanks));
  std::vector<ViewTable> tables =
      tables_from_views({.runs = {source.run}, .selection = sample, .settings = source.settings});
  for (const ViewTable& standing : standing_view_tables()) {
    if (find_named(tables, standing.table.name) == tables.end()) tables.push_back(standing);
  }
  return tables;
}

void add_new_warnings(std::vector<Warning>& all, const std::vector<Warning>& more) {
  for (const Warning& warning : more) {
    const auto is_same = [&](const Warning& other) {
      return other.code == warning.code && other.file == warning.file && other.message == warning.message;
    };
    if (std::ranges::none_of(all, is_same)) all.push_back(warning);
  }
}

}  // namespace opscope::sql
