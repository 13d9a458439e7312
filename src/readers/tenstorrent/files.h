#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"
#include "readers/common/format.h"

namespace opscope::ttnn {

// In the order in which they name a profile.
enum class FileKind : uint8_t {
  kDatabase,
  kCapturedGraph,
  kOperations,
  kDeviceLog,
  kNocTrace,
  kTraffic,
  kCluster,
  kMesh,
  kManifest,
  kConfig,
};

std::optional<FileKind> kind_of(const Sample& sample);
// Of a file that passed the sniff.
FileKind kind_of(const InputFile& file);

// From a folder "rank<N>" or a suffix "_<n>_of_<world>".
std::optional<int64_t> rank_in_name(const InputFile& file);

// The files of one folder go together; so do a lone memory report and the performance reports of its ranks.
std::vector<std::vector<InputFile>> sort_into_reports(const std::vector<InputFile>& files);

// Throws FileError unless it is one JSON value.
Json read_json_file(const InputFile& file, Progress* progress = nullptr);

// "wormhole" of "wormhole_b0" or "Wormhole".
std::string architecture_named(std::string_view spelling);

}  // namespace opscope::ttnn
