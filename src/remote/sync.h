#pragma once

#include <string>
#include <string_view>

#include "base/progress.h"
#include "remote/listing.h"

namespace opscope {

enum class CopyState : uint8_t { kAbsent, kPartial, kStale, kCurrent };
std::string_view state_name(CopyState state);

// Where a run's copy is kept unless the user names a folder: below `root`, by host and remote path.
std::string usual_copy_folder(const std::string& root, const RemotePlace& place, const RemoteRun& run);

CopyState state_of_copy(const RemoteRun& run, const std::string& folder);

struct SyncResult {
  int64_t files = 0;  // That were brought over.
  int64_t bytes = 0;
};

// Brings over what changed, in one connection. Files arrive in a hidden folder, where an interrupted one resumes, and
// move into place only when all are whole. Throws Error.
SyncResult sync_run(const RemotePlace& place, const RemoteRun& run, const std::string& folder, Progress& progress);

}  // namespace opscope
