#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "readers/graph/pte.h"

namespace opscope {

struct QnnCaptureRequest {
  std::string model;
  std::vector<std::vector<std::string>> inputs;  // For each inference, a raw file for each input of the method.
  std::string method;                            // Empty for every method that takes that many inputs.
  std::string folder;
  std::string sdk;
  std::string serial;
  std::string adb_host;
  std::string workspace;
  std::optional<int64_t> soc_id;  // In place of the one that the model was exported for.
  bool is_dry = false;
};

// What one partition needs, all found before anything runs.
struct PartitionPlan {
  const PtePartition* partition = nullptr;
  int64_t soc_id = 0;
  std::string schematic;                  // Empty for a DLC, whose schematic is made along with its binary.
  std::string optrace;                    // The file to write.
  std::vector<std::string> device_files;  // Of the SDK.
  // For each inference, a file for each input of the partition; empty for one that is to be zeros.
  std::vector<std::vector<std::string>> inputs;

  bool is_dlc() const { return partition->binary.file_name.ends_with(".dlc"); }
};

// Throws Error, which names everything that is missing.
std::vector<PartitionPlan> plan_qnn_capture(const PteProgram& program, const QnnCaptureRequest& request);

// Nothing where its type or shape is unknown.
std::optional<int64_t> raw_bytes_of(const GraphTensor& tensor);

// Paths in the SDK.
std::string host_program(const QnnCaptureRequest& request, std::string_view name);
std::string host_library(const QnnCaptureRequest& request, std::string_view name);

}  // namespace opscope
