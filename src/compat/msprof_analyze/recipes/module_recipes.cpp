#include <fmt/core.h>

#include "compat/msprof_analyze/recipes/sources.h"

namespace opscope {
namespace {

// The table `<prefix>modules`: kernel time by module and operator. `efficiency` is each kernel's, and may be NULL.
std::string modules_setup(std::string_view prefix, std::string_view table, std::string_view efficiency) {
  return fmt::format(R"sql(
  CREATE TABLE {0}modules AS
  SELECT rank, parent_module, module, op, kernel_list, total(time) time, avg(time) mean, count(*) calls, avg(mfu) mfu,
         replace(parent_module || '/' || module, 'Ascend', '') path
  FROM (SELECT rank, parent_module, module, op, group_concat(name, ',') kernel_list, total(duration) time, avg({2}) mfu,
               min(start) start
        FROM (SELECT * FROM {0}{1} WHERE module != '' ORDER BY start) GROUP BY rank, op_id)
  GROUP BY rank, parent_module, module, op, kernel_list ORDER BY rank, min(start);)sql",
                     prefix, table, efficiency);
}

constexpr std::string_view kModuleColumns = R"sql(
  parent_module, module, op op_name, kernel_list, time "total_kernel_duration(ns)", mean "avg_kernel_duration(ns)", calls op_count)sql";

// A range's FLOPs are spread over all its kernels.
Recipe operator_efficiency() {
  return {"operator_mfu",
          "The share of the peak that operators with known FLOPs reach",
          {kernel_source()},
          "CREATE TABLE rated AS SELECT *, flops * 1e9 / total(duration) OVER (PARTITION BY rank, flops_id) rate "
          "FROM kernels WHERE flops NOT NULL;" +
              modules_setup("", "rated", "rate / peak"),
          {{"OperatorMFU", R"sql(
  SELECT rank rank_id, op op_name, name kernel_name, start "kernel_start(ns)", start + duration "kernel_end(ns)",
         duration "kernel_duration(ns)", rate / peak mfu, rate / 1e12 actual_tflops, peak / 1e12 chip_peak_tflops, flops,
         flops_name flops_op_name, trim(shapes, '"') input_shapes, trim(output_shapes, '"') output_shapes
  FROM rated ORDER BY rank, start)sql"},
           {"ModuleMFU", fmt::format("SELECT rank rank_id, {}, mfu avg_mfu FROM modules", kModuleColumns)}}};
}

// `totals` has a row for each module, and `operators` for each of its operators, numbered from the longest.
std::string side_of_calibration(std::string_view prefix) {
  return fmt::format(R"sql(
  CREATE TABLE {0}totals AS
  SELECT rank, path, parent_module, module, total(time) / 1e3 time FROM {0}modules GROUP BY rank, path;
  CREATE TABLE {0}operators AS
  SELECT t.rowid total, op, sum(calls) calls, group_concat(kernel_list, ', ') kernel_list, total(m.time) / 1e3 time,
         100 * total(m.time) / total(total(m.time)) OVER (PARTITION BY rank) share,
         row_number() OVER (PARTITION BY t.rowid ORDER BY total(m.time) DESC) place
  FROM {0}modules m JOIN {0}totals t USING (rank, path) GROUP BY t.rowid, op;
  CREATE INDEX {0}operator_places ON {0}operators (total, place);)sql",
                     prefix);
}

// The columns of a row of `operators`.
std::string calibration_columns(std::string_view table, std::string_view label, bool with_share) {
  return fmt::format(R"sql({0}.op "{1}Op Name", {0}.calls "{1}Op Count", {0}.kernel_list "{1}Kernel List",
    {0}.time "{1}Total Kernel Duration(us)", {2} {0}.time / {0}.calls "{1}Avg Kernel Duration(us)")sql",
                     table, label,
                     with_share ? fmt::format(R"sql({}.share "{}Total Kernel Duration(%)",)sql", table, label) : "");
}

RecipeResult report_of_side(std::string name, std::string_view prefix, std::string_view rank) {
  return {std::move(name), fmt::format(R"sql(
  SELECT s.rank, parent_module "Parent Module", module "Module", {1}
  FROM sides s JOIN {0}totals t ON t.rank = s.{2} JOIN {0}operators o ON o.total = t.rowid
  ORDER BY s.rank, parent_module, module, op)sql",
                                       prefix, calibration_columns("o", "", false), rank)};
}

// A rank that the GPU's run lacks is set against its first.
Recipe calibration(const RecipeSettings& settings) {
  Recipe recipe{.name = "calibrate_npu_gpu",
                .description = "Each module's kernel time against a run on a GPU",
                .sources = {kernel_source()},
                .setup = modules_setup("", "kernels", "NULL") + modules_setup("base_", "kernels", "NULL") +
                         side_of_calibration("") + side_of_calibration("base_") +
                         fmt::format(R"sql(
  CREATE TABLE sides AS
  SELECT DISTINCT rank, iif(rank IN (SELECT rank FROM base_totals), rank, (SELECT min(rank) FROM base_totals)) base FROM totals;
  CREATE TABLE pairs AS
  SELECT n.rowid npu, g.rowid gpu, rank_of.rank, 'rule' how
  FROM totals n JOIN sides rank_of USING (rank) JOIN base_totals g ON g.rank = base AND g.path = n.path;
  INSERT INTO pairs SELECT npu, gpu, rank, 'fuzzy' FROM (SELECT npu, gpu, rank, max(score) FROM (
    SELECT n.rowid npu, g.rowid gpu, n.rank, max(similarity(n.path, g.path)) score
    FROM totals n JOIN sides USING (rank) JOIN base_totals g ON g.rank = base
    WHERE n.rowid NOT IN (SELECT npu FROM pairs) AND (g.rowid, n.rank) NOT IN (SELECT gpu, rank FROM pairs) GROUP BY n.rowid)
    WHERE score >= {} GROUP BY rank, gpu);
  INSERT INTO pairs SELECT rowid, NULL, rank, 'unmatched' FROM totals WHERE rowid NOT IN (SELECT npu FROM pairs);
  INSERT INTO pairs SELECT NULL, g.rowid, s.rank, 'unmatched' FROM sides s JOIN base_totals g ON g.rank = base
  WHERE (g.rowid, s.rank) NOT IN (SELECT gpu, rank FROM pairs WHERE gpu NOT NULL))sql",
                                     settings.least_similarity),
                .results = {{"compare_profile_report", fmt::format(R"sql(
  WITH places AS (SELECT p.rowid pair, place FROM pairs p JOIN operators ON total = npu
                  UNION SELECT p.rowid, place FROM pairs p JOIN base_operators ON total = gpu)
  SELECT p.rank, g.parent_module "(GPU) Parent Module", g.module "(GPU) Module", n.parent_module "(NPU) Parent Module",
         n.module "(NPU) Module", how "Match Type", {}, {}, n.time / g.time "(NPU/GPU) Module Time Ratio",
         n.time - g.time "(NPU-GPU,us) Module Time Diff"
  FROM places JOIN pairs p ON p.rowid = pair
  LEFT JOIN totals n ON n.rowid = npu LEFT JOIN operators a ON a.total = npu AND a.place = places.place
  LEFT JOIN base_totals g ON g.rowid = gpu LEFT JOIN base_operators b ON b.total = gpu AND b.place = places.place
  ORDER BY p.rank, n.time - g.time DESC, pair, places.place)sql",
                                                                   calibration_columns("a", "(NPU) ", true),
                                                                   calibration_columns("b", "(GPU) ", true))}},
                .needs_baseline = true};
  if (settings.lists_each_side) {
    recipe.results.push_back(report_of_side("npu_report", "", "rank"));
    recipe.results.push_back(report_of_side("gpu_report", "base_", "base"));
  }
  return recipe;
}

}  // namespace

std::vector<Recipe> module_recipes(const RecipeSettings& settings) {
  return {{"module_statistic",
           "Kernel time by module and operator",
           {kernel_source()},
           modules_setup("", "kernels", "NULL"),
           {{"ModuleStatistic", fmt::format("SELECT {}, rank rankID FROM modules", kModuleColumns)}}},
          operator_efficiency(),
          calibration(settings)};
}

}  // namespace opscope
