#include "readers/ascend/layout.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "readers/ascend/capture.h"

namespace opscope::ascend {
namespace {

constexpr size_t kStampDigits = 14;

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == path.npos ? 0 : slash);
}

std::string_view stem_of(const InputFile& file) { return file.base_name().substr(0, file.base_name().find('.')); }

bool is_device_folder(std::string_view name) {
  return name.starts_with("device_") && name.size() > 7 && std::ranges::all_of(name.substr(7), is_digit);
}

// The folder that holds the profiler's own subfolders around the file; nothing if it is in none.
std::optional<std::string_view> above_subfolders(const InputFile& file) {
  const std::string_view folder = file.folder(), name = last_part(folder), parent = parent_of(folder);
  if (name == "ASCEND_PROFILER_OUTPUT" || name == "FRAMEWORK" || name == "mindstudio_profiler_output") return parent;
  const auto is_side = [](std::string_view path) {
    return is_device_folder(last_part(path)) || last_part(path) == "host";
  };
  if (name == "timeline" || name == "summary" || name == "data" || name == "sqlite") {
    return is_side(parent) ? std::optional(parent_of(parent)) : std::nullopt;
  }
  const bool in_msprof = last_part(parent).starts_with("PROF_") || file.base_name().starts_with("info.json");
  if ((name == "analyze" && (in_msprof || parent == ".")) || (is_side(folder) && in_msprof)) return parent;
  return std::nullopt;
}

// The date and time that ends the name of a file that msprof exported, or nothing.
std::string_view stamp_of(const InputFile& file) {
  const std::string_view stem = stem_of(file), digits = stem.substr(stem.rfind('_') + 1);
  return digits.size() == kStampDigits && std::ranges::all_of(digits, is_digit) ? digits : "";
}

bool has_profilers_name(const InputFile& file) {
  static constexpr std::array<std::string_view, 14> kNames = {
      "trace_view",      "kernel_details", "step_trace_time", "communication",    "communication_matrix",
      "operator_memory", "memory_record",  "npu_module_mem",  "operator_details", "op_statistic",
      "api_statistic",   "l2_cache",       "analysis",        "profiler_metadata"};
  const std::string_view stem = stem_of(file);
  return std::ranges::count(kNames, stem) > 0 || stem.starts_with("profiler_info") ||
         stem.starts_with("ascend_pytorch_profiler") || stem.starts_with("ascend_mindspore_profiler") ||
         (!stamp_of(file).empty() && !stem.starts_with("msmonitor"));
}

bool is_framework_folder(std::string_view folder) {
  if (folder.ends_with("_ascend_pt") || folder.ends_with("_ascend_ms")) return true;
  // It may have been renamed, or be the current folder.
  const std::string path(folder.empty() ? "." : folder);
  return access((path + "/ASCEND_PROFILER_OUTPUT").c_str(), F_OK) == 0 ||
         access((path + "/FRAMEWORK").c_str(), F_OK) == 0;
}

void drop_older_exports(KnownFiles& files) {
  // The slices of one export may be stamped seconds apart, so each slice competes only with its own older versions.
  std::map<std::string, std::string> newest_slice;
  const auto slice_of = [](const InputFile& file) { return file.name().substr(0, file.name().rfind('_')); };
  for (const KnownFile& one : files) {
    std::string& stamp = newest_slice[slice_of(one.file)];
    stamp = std::max(stamp, std::string(stamp_of(one.file)));
  }
  std::map<FileKind, std::string> export_start;
  for (const KnownFile& one : files) {
    const std::string_view name = one.file.base_name();
    if (contains(name, "_slice_") && !contains(name, "_slice_0_")) continue;
    export_start[one.kind] = std::max(export_start[one.kind], std::string(stamp_of(one.file)));
  }
  std::erase_if(files, [&](const KnownFile& one) {
    const std::string_view stamp = stamp_of(one.file);
    if (stamp.empty()) return false;
    const bool superseded = one.kind != FileKind::kPartialTrace && stamp < export_start[one.kind];
    return superseded || stamp < newest_slice[slice_of(one.file)];
  });
}

// As when a folder holds kernel_details.csv.gz or "kernel_details (1).csv" beside kernel_details.csv.
void drop_copies(KnownFiles& files) {
  std::set<FileKind> originals;
  for (const KnownFile& one : files) {
    if (has_profilers_name(one.file)) originals.insert(one.kind);
  }
  std::erase_if(files,
                [&](const KnownFile& one) { return originals.contains(one.kind) && !has_profilers_name(one.file); });
  const auto twins = std::unique(files.begin(), files.end(), [](const KnownFile& a, const KnownFile& b) {
    return a.kind == b.kind && a.file.folder() == b.file.folder() && a.file.base_name() == b.file.base_name();
  });
  files.erase(twins, files.end());
}

}  // namespace

std::string capture_of(const InputFile& file) {
  const std::optional<std::string_view> above = above_subfolders(file);
  if (!above && !has_profilers_name(file)) return file.name();
  std::string_view folder = above.value_or(file.folder());
  if (last_part(folder).starts_with("PROF_") && is_framework_folder(parent_of(folder))) folder = parent_of(folder);
  return std::string(folder.empty() ? "." : folder);
}

bool is_in_raw_folder(const InputFile& file) {
  const std::string_view name = last_part(file.folder());
  if (name == "FRAMEWORK") return true;
  const std::optional<std::string_view> above = above_subfolders(file);
  if (!above || (name != "data" && name != "sqlite" && name != "host" && !is_device_folder(name))) return false;
  return last_part(*above).starts_with("PROF_") || contains(file.base_name(), ".slice_");
}

bool is_in_msprof_folder(const InputFile& file) {
  const std::string_view name = last_part(file.folder());
  return name == "mindstudio_profiler_output" || (name == "timeline" && above_subfolders(file));
}

std::optional<int64_t> device_in_path(const InputFile& file) {
  if (!above_subfolders(file)) return std::nullopt;
  for (const std::string_view folder : {file.folder(), parent_of(file.folder())}) {
    if (is_device_folder(last_part(folder))) return trailing_number(folder);
  }
  return std::nullopt;
}

std::optional<int64_t> rank_in_name(const InputFile& file) {
  const std::string_view stem = stem_of(file);
  const bool named = stem.starts_with("profiler_info_") || stem.starts_with("ascend_pytorch_profiler_") ||
                     stem.starts_with("ascend_mindspore_profiler_") || stem.starts_with("msmonitor_");
  return named && !stem.ends_with("_-1") && stamp_of(file).empty() ? trailing_number(stem) : std::nullopt;
}

std::vector<KnownFiles> sort_into_captures(const std::vector<InputFile>& files) {
  KnownFiles known;
  for (const InputFile& file : files) {
    if (const std::optional<FileKind> kind = kind_of(file)) known.push_back({*kind, file});
  }
  std::ranges::stable_sort(known, [](const KnownFile& a, const KnownFile& b) {
    return a.kind != b.kind ? a.kind < b.kind : natural_less(a.file.name(), b.file.name());
  });
  drop_copies(known);
  drop_older_exports(known);
  if (std::ranges::count(known, FileKind::kFrameworkDatabase, &KnownFile::kind) < 2) return {known};

  // The databases of several ranks were copied into one folder. What else is there belongs to none for certain.
  std::vector<KnownFiles> captures;
  for (const KnownFile& database : known) {
    if (database.kind != FileKind::kFrameworkDatabase) continue;
    KnownFiles& own = captures.emplace_back();
    for (const KnownFile& info : known) {
      if (info.kind == FileKind::kProfilerInfo && rank_in_name(info.file) == rank_in_name(database.file)) {
        own.push_back(info);
      }
    }
    own.push_back(database);
  }
  return captures;
}

}  // namespace opscope::ascend
