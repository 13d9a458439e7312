#include "load/run_names.h"

#include "base/pattern.h"
#include "base/text.h"

namespace opscope {

std::optional<std::string_view> run_folder_by_name(std::string_view path) {
  const auto folder_of = [](std::string_view inner) {
    return inner.substr(0, inner.rfind('/') == inner.npos ? 0 : inner.rfind('/'));
  };
  // A run of several ranks has a folder for each.
  for (const std::string_view rank_folder : {"_ascend_pt/", "_ascend_ms/"}) {
    if (const size_t at = path.find(rank_folder); at != path.npos) return folder_of(path.substr(0, at));
  }
  static const Pattern kNames(
      R"((^|/)(db\.sqlite|ops_perf_results.*\.csv|profile_log_device\.csv|worker_[a-z]+\.\d+.*|.*\.paddle_trace\.pb|)"
      R"(.*(trace|rank|qhas)[^/]*\.json|.*\.pte)(\.gz|\.zst)?$)",
      "run names");
  if (contains(path, "npe_viz/") || contains(path, ".logs/") || !kNames.found_in(path.substr(path.rfind('/') + 1)))
    return std::nullopt;
  return folder_of(path);
}

bool is_never_read(std::string_view path) {
  return (path.starts_with("tensors/") || contains(path, "/tensors/")) &&
         (path.ends_with(".bin") || path.ends_with(".pt"));
}

}  // namespace opscope
