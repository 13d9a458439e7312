#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compat/msprof_analyze/recipes/recipe.h"
#include "compat/msprof_analyze/recipes/workspace.h"
#include "views/common/view.h"

namespace opscope {

// A recipe carried out on a run. The request's second run is the baseline, for a recipe that needs one.
class RecipeRun {
 public:
  // Throws Error.
  RecipeRun(Recipe recipe, Request request);

  const std::vector<Warning>& warnings() const { return warnings_; }
  Report report();
  std::vector<std::string> tables_with_rows();
  // Writes what msprof-analyze would into `folder`, and returns the paths. `type` is "db", "text" or "notebook".
  std::vector<std::string> write(const std::string& folder, std::string_view type);

 private:
  void load(const Request& request, const Run& run, const std::string& prefix);
  std::vector<std::string> ranks_in(const std::string& table, std::string_view column);
  // Returns the statements that do it.
  std::string copy_into_database(const std::string& table);
  void write_text_exports(const std::string& folder, bool with_notebook);
  void write_text(const std::string& path, const Table& table);
  void write_by_rank(const std::string& folder);
  void write_edited_copies(const std::string& folder);

  Recipe recipe_;
  Workspace workspace_;
  std::vector<Warning> warnings_;
  OutputFiles written_;
};

// Throws Error, which lists the recipes, if there is none of that name.
Recipe recipe_named(std::string_view name, const RecipeSettings& settings);

}  // namespace opscope
