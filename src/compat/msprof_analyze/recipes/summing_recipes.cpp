#include <fmt/core.h>

#include "base/text.h"
#include "compat/msprof_analyze/recipes/sources.h"
#include "compat/msprof_analyze/recipes/statistics.h"

namespace opscope {
namespace {

// Statistics of `duration` by `keys`, the greatest sum first. `groups` names the same columns without their new names.
RecipeResult summed(std::string name, std::string_view table, std::string_view keys, std::string_view groups,
                    bool by_rank) {
  return {std::move(name),
          fmt::format("SELECT {}, {}{} FROM {} GROUP BY {}{} ORDER BY SumNs DESC", keys, statistics_of("duration"),
                      by_rank ? ", rank Rank" : "", table, groups, by_rank ? ", rank" : "")};
}

// `prefix` picks the run.
std::string time_summary(std::string_view prefix) {
  return fmt::format(R"sql(
  SELECT s.rank, s.step, time / 1e3 stepTime, compute / 1e3 computation, exposed / 1e3 communicationNotOverlapComputation,
         (comm - exposed) / 1e3 communicationOverlapComputation, comm / 1e3 communication,
         max(free - exposed_memory, 0) / 1e3 free, max(comm - ifnull(transmit, 0), 0) / 1e3 communicationWaitStageTime,
         ifnull(transmit, 0) / 1e3 communicationTransmitStageTime, memory / 1e3 memory,
         exposed_memory / 1e3 memoryNotOverlapComputationCommunication, launch_delay / 1e3 taskLaunchDelayAvgTime
  FROM {0}steps s LEFT JOIN (
    SELECT rank, step, total(shortest) transmit
    FROM (SELECT rank, step, min(duration) OVER (PARTITION BY hash, step, name) shortest FROM {0}calls) GROUP BY rank, step) t
  ON t.rank = s.rank AND t.step IS s.step)sql",
                     prefix);
}

// Steps are paired by their order, since two runs need not number them alike.
Recipe time_comparison() {
  std::string columns;
  for (const std::string_view figure :
       split("stepTime computation communicationNotOverlapComputation communicationOverlapComputation "
             "communication free communicationWaitStageTime communicationTransmitStageTime memory "
             "memoryNotOverlapComputationCommunication taskLaunchDelayAvgTime",
             ' '))
    columns += fmt::format(", a.{0}, b.{0} {0}Base, a.{0} - b.{0} {0}Diff", figure);
  constexpr std::string_view kNumbered = "SELECT *, row_number() OVER (PARTITION BY rank ORDER BY step) place FROM";
  return {.name = "cluster_time_compare_summary",
          .description = "The same against another run",
          .sources = {step_source(), call_source()},
          .results = {{"ClusterTimeCompareSummary",
                       fmt::format("SELECT rank, a.step{0} FROM ({1} ({2})) a JOIN ({1} ({3})) b USING (rank, place)",
                                   columns, kNumbered, time_summary(""), time_summary("base_"))}},
          .needs_baseline = true};
}

Recipe collective_sums(size_t top) {
  return {"hccl_sum",
          "Statistics of collectives",
          {call_source()},
          "CREATE INDEX call_names ON calls (name)",
          {summed("HcclAllRankStats", "calls", "type OpType", "type", false),
           summed("HcclPerRankStats", "calls", "type OpType", "type", true),
           {"HcclTopOpStats", fmt::format(R"sql(
  SELECT *, (SELECT min(rank) FROM calls WHERE name = OpName AND duration = MinNs) MinRank,
         (SELECT min(rank) FROM calls WHERE name = OpName AND duration = MaxNs) MaxRank
  FROM (SELECT name OpName, {} FROM calls GROUP BY name ORDER BY MeanNs DESC LIMIT {}))sql",
                                          statistics_of("duration"), top)},
           {"HcclGroupNameMap",
            "SELECT group_id GroupName, substr(hash, -3) GroupId, group_concat(rank, ';') Ranks FROM "
            "(SELECT DISTINCT group_id, hash, rank FROM calls ORDER BY rank) GROUP BY hash"}}};
}

// This recipe's deviation is that of the population.
Recipe runtime_sums() {
  return {"cann_api_sum",
          "Statistics of calls into the runtime",
          {runtime_source()},
          "CREATE INDEX runtime_names ON runtime_calls (name, duration)",
          {{"CannApiSum", R"sql(
  SELECT *, (SELECT replace(group_concat(DISTINCT rank), ',', ', ') FROM runtime_calls c
          WHERE c.name = s.name AND duration = minNs) minRank,
         (SELECT replace(group_concat(DISTINCT rank), ',', ', ') FROM runtime_calls c
          WHERE c.name = s.name AND duration = maxNs) maxRank
  FROM (SELECT name, round(100 * total(duration) / total(total(duration)) OVER (), 1) timeRatio, total(duration) totalTimeNs,
               count(*) totalCount, round(avg(duration), 1) averageNs, quartile1(duration) Q1Ns, median(duration) medNs,
               quartile3(duration) Q3Ns, min(duration) minNs, max(duration) maxNs,
               round(ifnull(stdev(duration), 0) * sqrt(1 - 1.0 / count(*)), 1) stdev
        FROM runtime_calls GROUP BY name) s ORDER BY totalTimeNs DESC)sql"},
           {"CannApiSumRank", R"sql(
  SELECT name, round(100 * total(duration) / total(total(duration)) OVER (PARTITION BY rank), 2) durationRatio,
         total(duration) totalTimeNs, count(*) totalCount, round(avg(duration), 1) averageNs, min(duration) minNs,
         quartile1(duration) Q1Ns, median(duration) medNs, quartile3(duration) Q3Ns, max(duration) maxNs,
         round(ifnull(stdev(duration), 0) * sqrt(1 - 1.0 / count(*)), 1) stdev, rank
  FROM runtime_calls GROUP BY rank, name ORDER BY rank, totalTimeNs DESC)sql"}}};
}

// A name that comes several times in a step is numbered, so that ranks are compared call by call.
Recipe range_sums() {
  const auto level = [](std::string name, std::string_view column) {
    return RecipeResult{std::move(name), fmt::format(R"sql(
  SELECT Name, Count, MeanNs, StdNs, MinNs,
         (SELECT min(rank) FROM marks m WHERE m.name = s.Name AND step = StepId AND {1} = MinNs) MinRank,
         Q1Ns, MedianNs, Q3Ns, MaxNs,
         (SELECT min(rank) FROM marks m WHERE m.name = s.Name AND step = StepId AND {1} = MaxNs) MaxRank,
         SumNs, ifnull(100.0 * (MaxNs - Q3Ns) / SumNs, 0) "Dispersion(%)", StepId
  FROM (SELECT name Name, {0}, step StepId FROM marks GROUP BY step, name) s ORDER BY StepId, 13 DESC)sql",
                                                     statistics_of(column), column)};
  };
  const auto with_share = [](std::string_view column, std::string_view level_name) {
    return fmt::format(
        R"sql({0} {1}DurationNs, ifnull(100 * {0} / total({0}) OVER (PARTITION BY rank), 0) "{1}DurationRatio(%)")sql",
        column, level_name);
  };
  return {
      "mstx_sum",
      "Statistics of the user's ranges",
      {range_source()},
      R"sql(
  CREATE TABLE marks AS
  SELECT rank, ifnull(step, 0) step, host, runtime, device,
         iif(count(*) OVER same > 1, name || '_' || (row_number() OVER (same ORDER BY start) - 1), name) name
  FROM ranges WINDOW same AS (PARTITION BY rank, step, name);
  CREATE INDEX mark_names ON marks (name, step))sql",
      {level("MSTXAllFrameworkStats", "host"),
       level("MSTXAllCannStats", "runtime"),
       level("MSTXAllDeviceStats", "device"),
       {"MSTXMarkStats",
        fmt::format("SELECT name Name, {}, {}, {}, rank Rank, step StepId FROM marks ORDER BY 5 DESC",
                    with_share("host", "Framework"), with_share("runtime", "Cann"), with_share("device", "Device"))}}};
}

}  // namespace

std::vector<Recipe> summing_recipes(const RecipeSettings& settings) {
  Recipe kernels{
      "compute_op_sum",
      "Statistics of kernels",
      {kernel_source()},
      "",
      {summed("ComputeOpAllRankStats", "kernels", "type OpType, core TaskType", "type, core", false),
       summed("ComputeOpPerRankStatsByOpType", "kernels", "type OpType, core TaskType", "type, core", true)}};
  if (settings.by_operator_name) {
    kernels.results.push_back(summed("ComputeOpPerRankStatsByOpName", "kernels",
                                     "name OpName, type OpType, core TaskType, shapes InputShapes",
                                     "name, type, core, shapes", true));
  }
  return {{"cluster_time_summary",
           "Where each step of each rank went",
           {step_source(), call_source()},
           "",
           {{"ClusterTimeSummary", time_summary("")}}},
          time_comparison(),
          kernels,
          collective_sums(settings.top.value_or(15)),
          runtime_sums(),
          range_sums(),
          summary_export()};
}

}  // namespace opscope
