#pragma once

#include "io/csv_layout.h"
#include "readers/common/format.h"

namespace opscope::ascend {

// In the order in which they are read.
enum class FileKind : uint8_t {
  kProfilerInfo,
  kMetadata,
  kDeviceInfo,
  kFrameworkDatabase,
  kMsprofDatabase,
  kFrameworkTrace,
  kMsprofTrace,
  kPartialTrace,  // One process of a 2023 msprof trace, in a file of its own.
  kKernelDetails,
  kOpSummary,
  kTaskTime,
  kMemoryRecord,
  kOperatorMemory,
  kModuleMemory,
  kStepTable,
  kCommunication,
  kMatrix,
  kAnalysisDatabase,
  kTotals,  // Sums that follow from the other files.
  kRaw,     // Only the vendor's exporter reads these.
  kClusterSteps,
  kClusterCommunication,
  kClusterMatrix,
  kClusterDatabase,
};

constexpr bool is_cluster_output(FileKind kind) { return kind >= FileKind::kClusterSteps; }

std::optional<FileKind> kind_of(const Sample& sample);
std::optional<FileKind> kind_of(const InputFile& file);

// Passes the header of any table that kind_of() knows.
bool is_known_table(const CsvHeader& header);

}  // namespace opscope::ascend
