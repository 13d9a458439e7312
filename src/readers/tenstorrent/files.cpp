#include "readers/tenstorrent/files.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"
#include "base/pattern.h"
#include "base/text.h"
#include "io/sqlite.h"
#include "io/whole_text.h"
#include "readers/tenstorrent/device_log.h"
#include "readers/tenstorrent/operations_table.h"

namespace opscope::ttnn {
namespace {

constexpr size_t kSampleBytes = 64 << 10;

std::optional<FileKind> kind_of_json(std::string_view text) {
  const auto has = [&](std::string_view key) { return contains(text, fmt::format("\"{}\"", key)); };
  if (text.starts_with('{')) {
    if (has("traceEvents")) return std::nullopt;
    if (has("common_info") || has("noc_transfers") || has("timestep_data")) return FileKind::kTraffic;
    if (has("enable_fast_runtime_mode") || has("enable_detailed_buffer_report")) return FileKind::kConfig;
    return std::nullopt;
  }
  if (has("ph")) return std::nullopt;
  if (has("node_type") && has("connections")) return FileKind::kCapturedGraph;
  if (has("proc") && has("sx") && has("sy")) return FileKind::kNocTrace;
  if (has("global_call_count") && has("file")) return FileKind::kManifest;
  return std::nullopt;
}

bool has_yaml_key(std::string_view text, std::string_view key) {
  return text.starts_with(fmt::format("{}:", key)) || contains(text, fmt::format("\n{}:", key));
}

// "arch: {0: wormhole_b0, ...". In a large cluster, that map alone fills the sample.
bool lists_architectures(std::string_view text) {
  static const Pattern kChips(R"((?m)^arch:\s*\{?\s*\d+:\s*(?i:grayskull|wormhole|blackhole|quasar))", "chips");
  return kChips.found_in(text);
}

// The side files of a report lie one folder below it.
std::string report_folder(const InputFile& file) {
  const std::string_view folder = file.folder();
  return std::string(folder.ends_with("/npe_viz") ? folder.substr(0, folder.rfind('/')) : folder);
}

struct ReportFiles {
  std::string folder;
  std::vector<std::pair<FileKind, InputFile>> files;

  const InputFile* find(FileKind kind) const {
    const auto found = std::ranges::find(files, kind, &std::pair<FileKind, InputFile>::first);
    return found == files.end() ? nullptr : &found->second;
  }

  // A report has many timelines and traces, and of the rest one for each rank.
  bool has_room_for(FileKind kind, const InputFile& file) const {
    if (kind == FileKind::kTraffic || kind == FileKind::kNocTrace) return true;
    const auto slot = [](FileKind one) { return one == FileKind::kCapturedGraph ? FileKind::kDatabase : one; };
    return std::ranges::none_of(files, [&](const auto& other) {
      return slot(other.first) == slot(kind) && rank_in_name(other.second) == rank_in_name(file);
    });
  }
};

void join_memory_and_performance(std::vector<ReportFiles>& reports) {
  const auto has_database = [](const ReportFiles& report) { return report.find(FileKind::kDatabase) != nullptr; };
  if (std::ranges::count_if(reports, has_database) != 1) return;
  const auto is_performance = [&](const ReportFiles& report) {
    return !has_database(report) && report.find(FileKind::kOperations) != nullptr;
  };
  ReportFiles joined = *std::ranges::find_if(reports, has_database);
  for (const ReportFiles& report : reports) {
    if (!is_performance(report)) continue;
    if (!joined.has_room_for(FileKind::kOperations, *report.find(FileKind::kOperations))) return;
    for (const auto& file : report.files) {
      if (joined.has_room_for(file.first, file.second)) joined.files.push_back(file);
    }
  }
  std::erase_if(reports, is_performance);
  *std::ranges::find_if(reports, has_database) = std::move(joined);
}

}  // namespace

std::optional<FileKind> kind_of(const Sample& sample) {
  if (is_sqlite(sample.bytes)) {
    // With a write-ahead log, even the tables' definitions may be in the log alone.
    const bool may_have_log = sample.bytes.size() > 18 && sample.bytes[18] == 2;
    if (!may_have_log && !contains(sample.bytes, "operation_id")) return std::nullopt;
    const SqliteFile database(sample.file);
    return database.has_table("operations") && database.has_table("buffers") ? std::optional(FileKind::kDatabase)
                                                                             : std::nullopt;
  }
  const std::string_view text = trim(sample.text);
  if (text.starts_with('{') || text.starts_with('[')) return kind_of_json(text);
  if (find_csv_layout(text, is_operations_header)) return FileKind::kOperations;
  if (find_csv_layout(text, is_device_log_header)) return FileKind::kDeviceLog;
  if (has_yaml_key(text, "ethernet_connections") || has_yaml_key(text, "chips_with_mmio")) return FileKind::kCluster;
  if (lists_architectures(text)) return FileKind::kCluster;
  if (has_yaml_key(text, "chips") && contains(sample.file.base_name(), "mesh_coordinate")) return FileKind::kMesh;
  return std::nullopt;
}

FileKind kind_of(const InputFile& file) {
  const std::string bytes = file.open_bytes()->take(kSampleBytes);
  if (is_sqlite(bytes)) return FileKind::kDatabase;
  const std::string text = file.open_text()->take(kSampleBytes);
  const std::optional<FileKind> kind = kind_of({file, bytes, text});
  if (!kind) throw FileError(file.name(), "it changed after it was opened");
  return *kind;
}

std::optional<int64_t> rank_in_name(const InputFile& file) {
  const std::string_view name = file.base_name();
  if (const size_t of = name.rfind("_of_"); of != name.npos && of > 0) {
    const size_t start = name.rfind('_', of - 1) + 1;
    if (const std::optional<int64_t> number = parse_integer(name.substr(start, of - start)); number > 0)
      return *number - 1;
  }
  std::optional<int64_t> rank;
  for (const std::string_view part : split(file.folder(), '/')) {
    if (part.starts_with("rank") && parse_integer(part.substr(4)) >= 0) rank = parse_integer(part.substr(4));
  }
  return rank;
}

std::vector<std::vector<InputFile>> sort_into_reports(const std::vector<InputFile>& files) {
  std::vector<std::pair<FileKind, InputFile>> known, device_reports;
  for (const InputFile& file : files) {
    const FileKind kind = kind_of(file);
    const bool is_device_report =
        kind == FileKind::kOperations && find_csv_layout(file.open_text()->take(kSampleBytes), is_device_report_header);
    (is_device_report ? device_reports : known).emplace_back(kind, file);
  }
  // A table of operations holds all that the device's report does.
  if (std::ranges::count(known, FileKind::kOperations, &std::pair<FileKind, InputFile>::first) == 0)
    known.insert(known.end(), device_reports.begin(), device_reports.end());
  std::vector<ReportFiles> reports;
  for (const auto& entry : known) {
    const FileKind kind = entry.first;
    const InputFile& file = entry.second;
    const std::string folder = report_folder(file);
    auto report = std::ranges::find_if(
        reports, [&](const ReportFiles& one) { return one.folder == folder && one.has_room_for(kind, file); });
    if (report == reports.end()) report = reports.insert(report, {folder});
    report->files.emplace_back(kind, file);
  }
  join_memory_and_performance(reports);
  std::vector<std::vector<InputFile>> groups;
  for (ReportFiles& report : reports) {
    std::ranges::stable_sort(report.files, {}, &std::pair<FileKind, InputFile>::first);
    groups.emplace_back();
    for (const auto& file : report.files) groups.back().push_back(file.second);
  }
  return groups;
}

Json read_json_file(const InputFile& file, Progress* progress) {
  std::optional<Json> json = Json::parse(read_whole_text(file, progress));
  if (!json) throw FileError(file.name(), "it is not valid JSON; it may be cut off");
  return std::move(*json);
}

std::string architecture_named(std::string_view spelling) {
  return lower(trim(spelling.substr(0, spelling.find('_'))));
}

}  // namespace opscope::ttnn
