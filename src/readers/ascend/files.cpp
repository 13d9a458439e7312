#include "readers/ascend/files.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "io/sqlite.h"
#include "readers/ascend/layout.h"
#include "readers/chrome/trace_head.h"

namespace opscope::ascend {
namespace {

constexpr size_t kSniffedBytes = 64 << 10;

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return contains(text, word); });
}

std::optional<FileKind> table_kind(const CsvHeader& header) {
  if (header.has("Accelerator Core")) return FileKind::kKernelDetails;
  if (header.has("Task Duration(us)")) return FileKind::kOpSummary;
  if (header.has("kernel_name") && header.has("task_start(us)")) return FileKind::kTaskTime;
  if (header.has("Communication(Not Overlapped)")) {
    return header.has("Index") && header.has("Type") ? FileKind::kClusterSteps : FileKind::kStepTable;
  }
  if (header.has("Allocation Time(us)")) return FileKind::kOperatorMemory;
  if (header.has("Component") && header.has("Timestamp(us)")) {
    return header.has("Total Allocated(MB)|Total Allocated(KB)") ? FileKind::kMemoryRecord : FileKind::kModuleMemory;
  }
  const bool totals = header.has("Device Self Duration With AICore(us)|Victim Rate") ||
                      (header.has("OP Type") && header.has("Core Type")) ||
                      (header.has("API Name") && header.has("Variance"));
  return totals ? std::optional(FileKind::kTotals) : std::nullopt;
}

std::optional<FileKind> database_kind(const Sample& sample) {
  const std::string_view name = sample.file.base_name();
  // By name first, which spares a copy of a packed database and lets a damaged one be reported as what it is.
  if (name.starts_with("ascend_pytorch_profiler") || name.starts_with("ascend_mindspore_profiler")) {
    return FileKind::kFrameworkDatabase;
  }
  if (contains(sample.file.folder(), "/sqlite") && is_in_raw_folder(sample.file)) return FileKind::kRaw;
  try {
    const SqliteFile database(sample.file);
    const auto has_any = [&](std::initializer_list<std::string_view> tables) {
      return std::ranges::any_of(tables, [&](std::string_view table) { return database.has_table(table); });
    };
    if (database.has_table("STRING_IDS") && has_any({"PYTORCH_API"})) return FileKind::kFrameworkDatabase;
    if (database.has_table("STRING_IDS") && has_any({"TASK", "CANN_API", "COMMUNICATION_OP", "MSTX_EVENTS"})) {
      return FileKind::kMsprofDatabase;
    }
    if (has_any({"StepTraceTime", "CommAnalyzerTime", "CommAnalyzerMatrix"})) return FileKind::kAnalysisDatabase;
    if (has_any({"ClusterStepTraceTime"})) return FileKind::kClusterDatabase;
  } catch (const FileError&) {
    if (mentions(sample.bytes, {"STRING_IDS", "COMPUTE_TASK_INFO"})) return FileKind::kMsprofDatabase;
    if (mentions(sample.bytes, {"StepTraceTime", "CommAnalyzer"})) return FileKind::kAnalysisDatabase;
  }
  return std::nullopt;
}

bool has_ascend_events(std::string_view text) {
  return mentions(text, {"\"Ascend Hardware\"", "\"torch_to_npu\"", "\"enqueue_to_dequeue\"", "\"AscendCL@",
                         "\"Node@launch\"", "\"Physic Stream Id\"", "\"Overlap Analysis\"", "\"CANN\"", "\"hcom_"});
}

// The framework's operators come first, and there may be gigabytes of them.
bool has_ascend_events_later(const InputFile& file) {
  constexpr size_t kBlock = 1 << 20, kOverlap = 32;
  const std::unique_ptr<ByteSource> source = file.open_text();
  for (std::string text, more; !(more = source->take(kBlock)).empty(); text.erase(0, text.size() - kOverlap)) {
    if (has_ascend_events(text += more)) return true;
    if (text.size() < kOverlap) break;
  }
  return false;
}

std::optional<FileKind> trace_kind(const Sample& sample) {
  const std::string_view name = sample.file.base_name(), text = sample.text;
  const bool bare = trim(text).starts_with('[');
  const bool operators = mentions(text, {"\"cpu_op\"", "\"python_function\""});
  const FileKind whole = name.starts_with("msprof") ? FileKind::kMsprofTrace : FileKind::kFrameworkTrace;
  if (!bare)
    return contains(text, "\"Ascend Hardware\"") && chrome::is_chrome_trace(sample) ? std::optional(whole)
                                                                                    : std::nullopt;
  if (name == "trace_view.json" && !mentions(text, {"\"cuda_runtime\"", "\"kernel\""})) return whole;
  if (!chrome::is_chrome_trace(sample)) return std::nullopt;
  const bool partial = is_in_msprof_folder(sample.file) && !name.starts_with("msprof");
  if (partial || name.starts_with("msprof_tx")) return FileKind::kPartialTrace;
  if (has_ascend_events(text) || mentions(text, {"\"Task Type\"", "\"Step Trace\"", "\"Communication Kernel\""})) {
    return whole;
  }
  const bool text_times = mentions(text, {"\"ts\": \"", "\"ts\":\""});
  return (operators || text_times) && has_ascend_events_later(sample.file) ? std::optional(whole) : std::nullopt;
}

std::optional<FileKind> object_kind(const Sample& sample) {
  const std::string_view name = sample.file.base_name(), text = sample.text;
  if (contains(text, "\"traceEvents\"")) return std::nullopt;
  const bool of_cluster = name.starts_with("cluster_");
  if (contains(text, "\"Communication Time Info\"")) {
    return of_cluster ? FileKind::kClusterCommunication : FileKind::kCommunication;
  }
  if (contains(text, "\"Transport Type\"") && contains(text, "\"Transit Size(MB)\"")) {
    return of_cluster ? FileKind::kClusterMatrix : FileKind::kMatrix;
  }
  if (contains(text, "\"DeviceInfo\"") && contains(text, "\"ai_core_num\"")) return FileKind::kDeviceInfo;
  if (name.starts_with("profiler_info") || contains(text, "\"_profiler_level\"")) return FileKind::kProfilerInfo;
  if (name == "profiler_metadata.json" || mentions(text, {"\"parallel_group_info\"", "\"ENV_VARIABLES\""})) {
    return FileKind::kMetadata;
  }
  return std::nullopt;
}

}  // namespace

bool is_known_table(const CsvHeader& header) { return table_kind(header).has_value(); }

std::optional<FileKind> kind_of(const Sample& sample) {
  if (is_sqlite(sample.bytes)) return database_kind(sample);
  const std::string_view text = trim(sample.text);
  std::optional<FileKind> kind;
  if (text.starts_with('{')) kind = object_kind(sample);
  if (!kind && (text.starts_with('{') || text.starts_with('['))) {
    kind = trace_kind(sample);
  } else if (!kind) {
    if (const std::optional<CsvLayout> layout = find_csv_layout(sample.text, is_known_table)) {
      kind = table_kind(layout->header);
    }
  }
  return !kind && is_in_raw_folder(sample.file) ? FileKind::kRaw : kind;
}

std::optional<FileKind> kind_of(const InputFile& file) {
  const std::string bytes = file.open_bytes()->take(kSniffedBytes), text = file.open_text()->take(kSniffedBytes);
  return kind_of(Sample{file, bytes, text});
}

}  // namespace opscope::ascend
