#include "readers/rocprof/rocprof.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "readers/gpu/id_table.h"
#include "readers/rocprof/forms.h"

namespace opscope {
namespace rocprof {
namespace {

// The best first.
enum class Form : uint8_t { kDatabase, kJson, kCsv, kAgentsOnly };

bool is_tool_json(std::string_view text) {
  text = trim(text);
  return text.starts_with('{') && trim(text.substr(1)).starts_with("\"rocprofiler-sdk-tool\"");
}

bool is_first_rocprof(const SqliteFile& database) {
  return database.has_table("HIP") + database.has_table("HSA") + database.has_table("OPS") >= 2;
}

bool sniff_rocprof(const Sample& sample) {
  if (!is_sqlite(sample.bytes)) return is_tool_json(sample.text) || csv_table_in(sample.text);
  // The list of tables may lie anywhere in the file.
  return contains(sample.bytes, "rocpd_kernel_dispatch") || contains(sample.bytes, "\"rocpd_op\"") ||
         gpu::has_table_named(sample.file, {"rocpd_"}) || is_first_rocprof(SqliteFile(sample.file));
}

Form form_of(const InputFile& file) {
  if (is_sqlite(file.open_bytes()->take(16))) return Form::kDatabase;
  const std::string text = file.open_text()->take(64 << 10);
  return is_tool_json(text) ? Form::kJson : csv_table_in(text) == CsvTable::kAgents ? Form::kAgentsOnly : Form::kCsv;
}

// What the files of one process share: "out/4711_" of "out/4711_kernel_trace.csv".
std::string prefix_of(const InputFile& file) {
  static constexpr std::string_view kEndings[] = {"results.db",
                                                  "results.json",
                                                  "agent_info.csv",
                                                  "counter_collection.csv",
                                                  "kernel_trace.csv",
                                                  "memory_copy_trace.csv",
                                                  "hip_api_trace.csv",
                                                  "hsa_api_trace.csv",
                                                  "marker_api_trace.csv",
                                                  "rccl_api_trace.csv",
                                                  "rocdecode_api_trace.csv",
                                                  "rocjpeg_api_trace.csv",
                                                  "regions_trace.csv",
                                                  "counter_collection_trace.csv"};
  const std::string name = lower(file.base_name());
  for (const std::string_view ending : kEndings) {
    if (name.ends_with(ending))
      return std::string(file.folder()).append("/").append(file.base_name().substr(0, name.size() - ending.size()));
  }
  return file.name();
}

// One capture may be there in several forms, and only the best is read.
std::vector<std::vector<InputFile>> group_by_process(const std::vector<InputFile>& files) {
  std::map<std::string, std::map<Form, std::vector<InputFile>>, decltype(&natural_less)> captures(natural_less);
  for (const InputFile& file : files) captures[prefix_of(file)][form_of(file)].push_back(file);
  std::vector<std::vector<InputFile>> groups;
  for (auto& [prefix, forms] : captures) {
    const auto& [form, best] = *forms.begin();
    if (form == Form::kAgentsOnly) continue;
    if (form != Form::kCsv) {
      groups.push_back({best.front()});
      continue;
    }
    std::vector<InputFile>& group = groups.emplace_back(best);
    // The kernel trace names the group.
    std::stable_partition(group.begin(), group.end(),
                          [](const InputFile& file) { return contains(file.base_name(), "kernel_trace"); });
    std::optional<InputFile> agents = best.front().neighbour(prefix.substr(prefix.rfind('/') + 1) + "agent_info.csv");
    if (forms.contains(Form::kAgentsOnly)) agents = forms[Form::kAgentsOnly].front();
    if (agents) group.push_back(*agents);
  }
  if (groups.empty() && !files.empty()) groups.push_back({files.front()});
  return groups;
}

std::vector<Profile> read_rocprof(const std::vector<InputFile>& files, const ReadOptions& options) {
  const InputFile& file = files.front();
  const Form form = form_of(file);
  if (form == Form::kAgentsOnly)
    throw FileError(file.name(), "it only lists rocprofv3's agents; open the kernel_trace.csv of that run");
  if (form == Form::kCsv) return read_csv(files, options);
  if (form == Form::kJson) return read_json(file, options);
  const SqliteFile database(file, options.progress);
  if (is_first_rocprof(database))
    throw FileError(file.name(), "it is a database of the first rocprof, which opscope does not read; use rocprofv3");
  return database.has_table("rocpd_op") ? read_rpd(database, file) : read_rocpd(database, file.name());
}

}  // namespace
}  // namespace rocprof

const Format kRocprofFormat{.name = "rocprof",
                            .sniff = rocprof::sniff_rocprof,
                            .read = rocprof::read_rocprof,
                            .regroup = rocprof::group_by_process};

}  // namespace opscope
