#include "compat/msprof_analyze/recipes/export_names.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>

#include "base/text.h"

namespace opscope {
namespace {

struct TextFileNames {
  std::string_view table;
  std::string_view file;
  std::string_view headings;  // "ours=Theirs|...". A column without a new name is left out.
  std::string_view rank_column;
  std::string_view table_of_rank;
};

constexpr std::string_view kModuleHeadings =
    "rank_id=Rank ID|rankID=|parent_module=Parent Module|module=Module|op_name=Op Name|kernel_list=Kernel List|"
    "total_kernel_duration(ns)=Total Kernel Duration(ns)|avg_kernel_duration(ns)=Avg Kernel Duration(ns)|"
    "op_count=Op Count|avg_mfu=Avg MFU";
constexpr std::string_view kReasonHeadings =
    "rankId=Rank ID|startTime(us)=Start Time(us)|endTime(us)=End Time(us)|duration(us)=Duration(us)|reason=Reason|"
    "communicationOp=Communication Op|slowRankId=Slow Rank ID|fastRankId=Fast Rank ID|"
    "pytorchIdleTime(us)=Pytorch Idle Time(us)|cannIdleTime(us)=Cann Idle Time(us)";

constexpr auto kTextFiles = std::to_array<TextFileNames>({
    {"CannApiSum", "all_stats.csv"},
    {"CannApiSumRank", "rank_stats.csv"},
    {"ClusterCommunicationBandwidth", "cluster_communication_bandwidth.csv"},
    {"ClusterCommunicationMatrix", "cluster_communication_matrix.csv"},
    {"ClusterCommunicationTime", "cluster_communication_time.csv"},
    {"ClusterTimeSummary", "cluster_time_summary_TIME.csv",
     "rank=Rank|step=Step|stepTime=Step Time(us)|computation=Computation(us)|"
     "communicationNotOverlapComputation=Communication Not Overlap Computation(us)|"
     "communicationOverlapComputation=Communication Overlap Computation(us)|communication=Communication(us)|"
     "free=Free(us)|communicationWaitStageTime=Communication Wait Stage Time(us)|"
     "communicationTransmitStageTime=Communication Transmit Stage Time(us)|memory=Memory(us)|"
     "memoryNotOverlapComputationCommunication=Memory Not Overlap Computation Communication(us)|"
     "taskLaunchDelayAvgTime="},
    {"CommunicationBottleneck", "communication_bottleneck.csv", kReasonHeadings},
    {"ComputationalOperatorMaskingLinearity", "computational_operator_masking_linearity.csv"},
    {"ComputeOpAllRankStats", "all_stats.csv"},
    {"ComputeOpPerRankStatsByOpName", "rank_stats_by_opname.csv"},
    {"ComputeOpPerRankStatsByOpType", "rank_stats_by_optype.csv"},
    {"FreeAnalysis", "free_analysis.csv", kReasonHeadings},
    {"HcclAllRankStats", "all_stats.csv"},
    {"HcclGroupNameMap", "group_name_map.csv"},
    {"HcclPerRankStats", "rank_stats.csv"},
    {"HcclTopOpStats", "top_op_stats.csv"},
    {"MSTXAllCannStats", "all_cann_stats.csv"},
    {"MSTXAllDeviceStats", "all_device_stats.csv"},
    {"MSTXAllFrameworkStats", "all_fwk_stats.csv"},
    {"MSTXMarkStats", "mark_stats.csv"},
    {"ModuleMFU", "operator_mfu_module_{}.xlsx", kModuleHeadings, "rank_id"},
    {"ModuleStatistic", "module_statistic_{}.xlsx", kModuleHeadings, "rankID"},
    {"OperatorMFU", "operator_mfu_kernel_{}.xlsx",
     "rank_id=Rank ID|op_name=Op Name|kernel_name=Kernel Name|kernel_start(ns)=Kernel Start(ns)|"
     "kernel_end(ns)=Kernel End(ns)|kernel_duration(ns)=Kernel Duration(ns)|mfu=MFU",
     "rank_id"},
    {"SlowLinkOps", "slow_link_ops.csv"},
    {"SlowLinkSum", "slow_link_sum.csv"},
    {"SlowOpStats", "slow_op_stats.csv"},
    {"SlowRank", "rank_stats.csv"},
    {"compare_profile_report", "compare_profile_report_{}.xlsx", "rank=", "rank", "CompareProfileReportRank"},
    {"gpu_report", "gpu_report_{}.xlsx", "rank=", "rank", "GPUProfileRank"},
    {"npu_report", "npu_report_{}.xlsx", "rank=", "rank", "NPUProfileRank"},
});

TextFileNames text_names_of(std::string_view table) {
  const auto* found = std::ranges::find(kTextFiles, table, &TextFileNames::table);
  return found == kTextFiles.end() ? TextFileNames() : *found;
}

}  // namespace

std::string text_folder_of(std::string_view recipe) {
  static const std::map<std::string_view, std::string_view> kIrregular = {
      {"communication_bottleneck", "CommunicatonBottleneckAnalysis"},  // So spelt there.
      {"communication_matrix_sum", "CommMatrixSum"},
      {"ep_load_balance", "EPLoadBalance"},
      {"operator_mfu", "OperatorMfu"},
      {"p2p_pairing", "P2PPairing"},
      {"pp_chart", "PPChart"},
      {"mstx2commop", "Mstx2Commop"},
      {"slow_rank", "SlowRankAnalysis"}};
  if (const auto found = kIrregular.find(recipe); found != kIrregular.end()) return std::string(found->second);
  std::string name;
  for (const std::string_view word : split(recipe, '_'))
    name.append(1, static_cast<char>(word.front() - 'a' + 'A')).append(word.substr(1));
  return name;
}

TextExport text_export_of(std::string_view table) {
  const TextFileNames names = text_names_of(table);
  std::string file = names.file.empty() ? fmt::format("{}.csv", table) : std::string(names.file);
  if (const size_t at = file.find("TIME"); at != file.npos)
    file.replace(at, 4, fmt::format("{:%Y%m%d%H%M%S}", fmt::gmtime(std::time(nullptr))));
  return {file, names.rank_column, names.table_of_rank};
}

Table as_text_export(Table table) {
  const bool in_milliseconds = table.name.starts_with("MSTX");
  std::map<std::string_view, std::string_view> headings;
  for (const std::string_view pair : split(text_names_of(table.name).headings, '|')) {
    if (const size_t at = pair.find('='); at != pair.npos) headings[pair.substr(0, at)] = pair.substr(at + 1);
  }
  for (auto index = std::ssize(table.columns); index-- > 0;) {
    std::string& name = table.columns[index].name;
    if (const auto found = headings.find(name); found != headings.end()) name = found->second;
    // Instants keep their unit, since a double cannot hold them.
    if (name.ends_with("Ns") && name != "startNs" && name != "endNs") {
      name.replace(name.size() - 2, 2, in_milliseconds ? "(Ms)" : "(Us)");
      for (Row& row : table.rows) {
        if (const std::optional<double> nanos = row[index].number())
          row[index] = *nanos / (in_milliseconds ? 1e6 : 1e3);
      }
    }
    table.columns[index].label = name;
    if (!name.empty()) continue;
    table.columns.erase(table.columns.begin() + index);
    for (Row& row : table.rows) row.erase(row.begin() + index);
  }
  return table;
}

std::string database_renames(std::string_view table) {
  static const std::map<std::string_view, std::string_view> kModuleColumnNames = {
      {"parent_module", "parentModule"},
      {"op_name", "opName"},
      {"kernel_list", "kernelList"},
      {"op_count", "opCount"},
      {"total_kernel_duration(ns)", "totalKernelDuration(ns)"},
      {"avg_kernel_duration(ns)", "avgKernelDuration(ns)"}};
  std::string script;
  if (table != "ModuleStatistic") return script;
  for (const auto& [ours, theirs] : kModuleColumnNames)
    script += fmt::format(R"(ALTER TABLE out.{} RENAME COLUMN "{}" TO "{}";)", table, ours, theirs);
  return script;
}

}  // namespace opscope
