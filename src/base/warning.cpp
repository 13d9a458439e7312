#include "base/warning.h"

namespace opscope {

void WarningLog::report(const Problem& problem, std::optional<int64_t> offset, int64_t count) {
  if (count == 0) return;
  for (Warning& warning : warnings_) {
    if (warning.code == problem.code && warning.file == file_) {
      warning.count += count;
      return;
    }
  }
  warnings_.push_back({std::string(problem.code), file_, count, std::string(problem.message), offset});
}

}  // namespace opscope
