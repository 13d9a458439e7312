#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/scope/scope.h"
#include "report/table.h"

namespace opscope {

// Rows that every rank adds to a table of the workspace. Times are nanoseconds, and instants Unix time where known.
struct RowSource {
  std::string_view name;
  std::string_view columns;  // Separated by spaces. The workspace's table starts with `rank` besides.
  std::function<void(const Scope&, std::vector<Row>&)> add;
};

// A table, by its name in msprof-analyze. Its query may use the results before it.
struct RecipeResult {
  std::string name;
  std::string select;
  // For columns that depend on the data: a query whose one cell takes the place of "{}" in `select`.
  std::string more_columns;
};

// One of msprof-analyze's analyses of a cluster, as queries on the rows of any source.
struct Recipe {
  std::string_view name;
  std::string_view description;
  std::vector<RowSource> sources;
  std::string setup;  // Statements that come before the results.
  std::vector<RecipeResult> results;
  // For input that is text, the original writes these files in place of the tables. A JSON file's query has one cell.
  std::vector<RecipeResult> text_files;
  // Statements that change `out`, a copy of the database of the rank in the table `edited`.
  std::string edit;
  // Where set, each result's first column is the rank, and each rank's rows are a file: "rank_{rank}/{table}.csv".
  std::string_view file_of_rank;
  bool needs_baseline = false;  // The other run's sources are tables that start with `base_`.
};

struct RecipeSettings {
  std::optional<size_t> top;  // In place of each recipe's own number of rows.
  std::vector<std::vector<std::string>> parallel_kinds = {{"dp", "edp"}, {"dp"}, {"edp"}, {"ep"},
                                                          {"exp"},       {"tp"}, {"pp"},  {"cp"}};
  int64_t rank = 0;  // Whose collectives communication_bottleneck looks at.
  bool by_operator_name = true;
  double least_similarity = 0.8;
  bool lists_each_side = false;  // Of calibrate_npu_gpu.
};

// Beside its sources, each recipe has the table `ranks`, with each rank's stage and tokens.
std::vector<Recipe> all_recipes(const RecipeSettings& settings);

std::vector<Recipe> communication_recipes();
std::vector<Recipe> slowness_recipes(const RecipeSettings& settings);
std::vector<Recipe> summing_recipes(const RecipeSettings& settings);
std::vector<Recipe> module_recipes(const RecipeSettings& settings);
std::vector<Recipe> editing_recipes();
Recipe summary_export();

}  // namespace opscope
