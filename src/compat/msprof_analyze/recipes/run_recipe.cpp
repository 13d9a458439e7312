#include "compat/msprof_analyze/recipes/run_recipe.h"

#include <fmt/core.h>

#include <filesystem>

#include "analysis/collectives/cluster_model.h"
#include "base/error.h"
#include "base/json_writer.h"
#include "base/output_file.h"
#include "base/text.h"
#include "compat/msprof_analyze/recipes/export_names.h"
#include "compat/msprof_analyze/recipes/sources.h"
#include "render/render.h"
#include "views/common/visit.h"

namespace opscope {
namespace {

Table rows_of(const RowSource& source, const Scope& scope) {
  Table table{.name = std::string(source.name), .columns = {{"rank"}}};
  for (const std::string_view column : split(source.columns, ' ')) table.columns.push_back({std::string(column)});
  source.add(scope, table.rows);
  for (Row& row : table.rows) row.insert(row.begin(), scope.profile().rank);
  return table;
}

// A Jupyter notebook with a cell that shows each table's file.
std::string notebook_of(const std::vector<std::string>& files) {
  std::string text;
  JsonWriter out(text);
  out.begin_object()
      .key("nbformat")
      .integer(4)
      .key("nbformat_minor")
      .integer(4)
      .key("metadata")
      .raw("{}")
      .key("cells")
      .begin_array();
  for (const std::string& file : files) {
    out.begin_object()
        .key("cell_type")
        .text("code")
        .key("metadata")
        .raw("{}")
        .key("outputs")
        .raw("[]")
        .key("execution_count")
        .null();
    out.key("source").text(fmt::format("import pandas\npandas.read_csv('{}')", file)).end_object();
  }
  out.end_array().end_object();
  return text;
}

}  // namespace

std::vector<Recipe> all_recipes(const RecipeSettings& settings) {
  std::vector<Recipe> recipes;
  for (const std::vector<Recipe>& some : {communication_recipes(), slowness_recipes(settings),
                                          summing_recipes(settings), module_recipes(settings), editing_recipes()})
    recipes.insert(recipes.end(), some.begin(), some.end());
  return recipes;
}

Recipe recipe_named(std::string_view name, const RecipeSettings& settings) {
  std::vector<std::string> names;
  for (Recipe& recipe : all_recipes(settings)) {
    if (recipe.name == name) return std::move(recipe);
    names.emplace_back(recipe.name);
  }
  throw Error(fmt::format("there is no recipe '{}'; the recipes are: {}", name, join(names, ", ")));
}

RecipeRun::RecipeRun(Recipe recipe, Request request) : recipe_(std::move(recipe)) {
  Visits visits;
  request.visits = &visits;
  request.selection.finds_steps = false;
  recipe_.sources.push_back(job_source());
  load(request, request.run(), "");
  if (recipe_.needs_baseline) load(request, *request.runs.at(1), "base_");
  workspace_.execute(recipe_.setup);
  for (const RecipeResult& result : recipe_.results) {
    std::string select = result.select;
    if (!result.more_columns.empty())
      select.replace(select.find("{}"), 2, exact_text(workspace_.query("", result.more_columns).rows.at(0).at(0)));
    workspace_.execute(fmt::format("CREATE TABLE {} AS {}", result.name, select));
  }
  warnings_ = visits.warnings();
  if (tables_with_rows().empty()) {
    warnings_.push_back(
        {.code = "recipe.empty",
         .file = request.run().path,
         .message =
             fmt::format("The recipe {} has no rows: the run lacks its data, or nothing stands out.", recipe_.name)});
  }
}

void RecipeRun::load(const Request& request, const Run& run, const std::string& prefix) {
  std::vector<RankDigest> digests;
  reduce_profiles(
      request, run,
      [&](const Scope& scope) {
        std::vector<Table> tables;
        tables.reserve(recipe_.sources.size());
        for (const RowSource& source : recipe_.sources) tables.push_back(rows_of(source, scope));
        return std::pair(rank_digest(scope), std::move(tables));
      },
      [&](std::pair<RankDigest, std::vector<Table>> rank) {
        digests.push_back(std::move(rank.first));
        for (const Table& table : rank.second) workspace_.add(prefix + table.name, table);
      });
  const Cluster cluster(std::move(digests));
  Table profiles{.columns = {{"rank"}, {"stage"}, {"tokens"}}};
  for (uint32_t profile = 0; profile < cluster.digests.size(); ++profile)
    profiles.add_row({cluster.rank(profile), cluster.stages[profile], cluster.digests[profile].tokens});
  workspace_.add(prefix + "profiles", profiles);
  workspace_.execute(fmt::format(
      "CREATE TABLE {0}ranks AS SELECT rank, max(stage) stage, sum(tokens) tokens FROM {0}profiles GROUP BY rank",
      prefix));
}

std::vector<std::string> RecipeRun::tables_with_rows() {
  std::vector<std::string> names;
  for (const RecipeResult& result : recipe_.results) {
    if (workspace_.has_rows(result.name)) names.push_back(result.name);
  }
  return names;
}

Report RecipeRun::report() {
  Report report{.title = std::string(recipe_.description), .warnings = warnings_};
  for (const RecipeResult& result : recipe_.results)
    report.tables.push_back(workspace_.query(result.name, "SELECT * FROM " + result.name));
  return report;
}

std::vector<std::string> RecipeRun::write(const std::string& folder, std::string_view type) {
  const std::vector<std::string> tables = tables_with_rows();
  const std::string text_folder = folder + "/" + text_folder_of(recipe_.name);
  if (!recipe_.file_of_rank.empty()) {
    write_by_rank(type == "db" ? folder : text_folder);
  } else if (!recipe_.text_files.empty() &&
             (type == "text" || workspace_.query("", "SELECT 1 FROM job WHERE has_database").rows.empty())) {
    for (const RecipeResult& file : recipe_.text_files)
      write_text(folder + "/" + file.name, workspace_.query(file.name, file.select));
  } else if (type == "db" && !tables.empty()) {
    std::string script;
    for (const RecipeResult& result : recipe_.results)
      script += fmt::format("DROP TABLE IF EXISTS out.{};", result.name);
    for (const std::string& table : tables) script += copy_into_database(table);
    const std::string path = folder + "/cluster_analysis.db";
    workspace_.write_database(written_.add(path), path, script);
  } else {
    write_text_exports(text_folder, type == "notebook");
  }
  if (!recipe_.edit.empty() && !tables.empty()) write_edited_copies(folder);
  return written_.commit();
}

std::string RecipeRun::copy_into_database(const std::string& table) {
  const TextExport names = text_export_of(table);
  if (names.table_of_rank.empty())
    return fmt::format("CREATE TABLE out.{0} AS SELECT * FROM main.{0};", table) + database_renames(table);
  std::string script;
  for (const std::string& rank : ranks_in(table, names.rank_column)) {
    script += fmt::format(
        R"(DROP TABLE IF EXISTS out."{0}{1}"; CREATE TABLE out."{0}{1}" AS SELECT * FROM main.{2} WHERE {3} = {1};)"
        R"(ALTER TABLE out."{0}{1}" DROP COLUMN {3};)",
        names.table_of_rank, rank, table, names.rank_column);
  }
  return script;
}

void RecipeRun::write_text(const std::string& path, const Table& table) {
  written_.write(path, path.ends_with(".json")   ? exact_text(table.rows.at(0).at(0))
                       : path.ends_with(".xlsx") ? render_xlsx({.title = table.name, .tables = {table}}, {})
                                                 : render_csv({.tables = {table}}, {}));
}

void RecipeRun::write_text_exports(const std::string& folder, bool with_notebook) {
  std::vector<std::string> files;
  for (const std::string& name : tables_with_rows()) {
    const TextExport names = text_export_of(name);
    if (names.rank_column.empty()) {
      write_text(folder + "/" + names.file, as_text_export(workspace_.query(name, "SELECT * FROM " + name)));
      files.push_back(names.file);
      continue;
    }
    for (const std::string& rank : ranks_in(name, names.rank_column)) {
      const std::string select = fmt::format("SELECT * FROM {} WHERE {} = {}", name, names.rank_column, rank);
      write_text(folder + "/" + fmt::format(fmt::runtime(names.file), rank),
                 as_text_export(workspace_.query(name, select)));
    }
  }
  if (with_notebook && !files.empty()) written_.write(folder + "/stats.ipynb", notebook_of(files));
}

std::vector<std::string> RecipeRun::ranks_in(const std::string& table, std::string_view column) {
  workspace_.execute(fmt::format("CREATE INDEX {0}_ranks ON {0} ({1})", table, column));
  std::vector<std::string> ranks;
  for (const Row& row : workspace_.query("", fmt::format("SELECT DISTINCT {} FROM {}", column, table)).rows)
    ranks.push_back(exact_text(row[0]));
  return ranks;
}

void RecipeRun::write_by_rank(const std::string& folder) {
  for (const std::string& name : tables_with_rows()) {
    for (const std::string& rank : ranks_in(name, "rank")) {
      Table table = workspace_.query(name, fmt::format("SELECT * FROM {} WHERE rank = {}", name, rank));
      table.columns.erase(table.columns.begin());
      for (Row& row : table.rows) row.erase(row.begin());
      write_text(folder + "/" +
                     fmt::format(fmt::runtime(recipe_.file_of_rank), fmt::arg("rank", rank), fmt::arg("table", name)),
                 table);
    }
  }
}

void RecipeRun::write_edited_copies(const std::string& folder) {
  const std::string select = fmt::format("SELECT DISTINCT rank, database FROM job WHERE rank IN (SELECT rank FROM {})",
                                         recipe_.results.front().name);
  for (const Row& row : workspace_.query("", select).rows) {
    const std::filesystem::path original = exact_text(row[1]);
    std::error_code counts_as_absent;
    if (original.extension() != ".db" || !std::filesystem::is_regular_file(original, counts_as_absent)) continue;
    workspace_.execute("DROP TABLE IF EXISTS edited; CREATE TABLE edited AS SELECT " + exact_text(row[0]) + " rank");
    workspace_.write_database(written_.add(fmt::format("{}/{}/rank_{}/{}", folder, recipe_.name, exact_text(row[0]),
                                                       original.filename().string())),
                              original, recipe_.edit);
  }
}

}  // namespace opscope
