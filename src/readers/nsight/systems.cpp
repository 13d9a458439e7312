#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "io/process.h"
#include "io/scratch_folder.h"
#include "readers/gpu/id_table.h"
#include "readers/nsight/database.h"
#include "readers/nsight/nsight.h"

namespace opscope {
namespace nsight {
namespace {

bool is_report(std::string_view head) { return head.starts_with("NVIDIA Tegra Profiler Report"); }
bool is_report(const InputFile& file) { return is_report(file.open_bytes()->take(32)); }

bool sniff_systems(const Sample& sample) {
  if (!is_sqlite(sample.bytes)) return is_report(sample.bytes);
  // The list of tables may lie anywhere in the file.
  return contains(sample.bytes, "CREATE TABLE StringIds") ||
         gpu::has_table_named(sample.file, {"stringids", "cupti_activity_kind_"});
}

std::string without_extension(const InputFile& file) {
  return fmt::format("{}/{}", file.folder(), file.base_name().substr(0, file.base_name().rfind('.')));
}

// A report that lies beside its export is not needed.
std::vector<std::vector<InputFile>> without_exported_reports(const std::vector<InputFile>& files) {
  std::set<std::string> exported;
  for (const InputFile& file : files) {
    if (!is_report(file)) exported.insert(without_extension(file));
  }
  std::vector<std::vector<InputFile>> groups;
  for (const InputFile& file : files) {
    if (!exported.contains(without_extension(file)) || !is_report(file)) groups.push_back({file});
  }
  return groups;
}

std::vector<Profile> read_report(const InputFile& file, Progress* progress) {
  const std::string command = shell_line({"nsys", "export", "--type", "sqlite", file.name()});
  const std::optional<std::string> nsys = find_program("nsys");
  if (!nsys) {
    throw FileError(file.name(), fmt::format("it is an Nsight Systems report, which only nsys can read, and nsys is "
                                             "not on the path. Run `{}`, which needs no GPU, and open the .sqlite file",
                                             command));
  }
  const ScratchFolder scratch;
  const std::string extension = file.base_name().ends_with(".qdrep") ? ".qdrep" : ".nsys-rep";
  const bool is_plain =
      file.is_on_disk() && file.name().ends_with(extension) && is_report(file.open_stored()->take(32));
  const std::string report =
      is_plain ? std::filesystem::absolute(file.name()).string() : scratch.copy(file, "report" + extension, progress);
  const std::string path = scratch.path() + "/export.sqlite";
  const auto run = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"--type", "sqlite", "--force-overwrite", "true", "--output", path, report});
    return run_program({.arguments = std::move(arguments),
                        .folder = scratch.path(),
                        .cancelled = progress != nullptr ? &progress->cancelled : nullptr});
  };
  const std::string program = std::filesystem::absolute(*nsys).string();
  // The blobs hold the sizes of NCCL's messages. Older versions lack the option.
  ProgramResult result = run({program, "export", "--include-blobs=true"});
  if (!result.succeeded() && !result.cancelled) result = run({program, "export"});
  std::error_code absent;
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path, absent));
  if (!result.succeeded() || absent) {
    throw FileError(file.name(), fmt::format("`{}` failed, as it does when nsys is older than the report: {}", command,
                                             result.succeeded() ? "it wrote no file" : result.failure()));
  }
  if (is_plain && progress != nullptr) progress->done += file.size();
  try {
    return read_export(SqliteFile(InputFile(path, size)), file.name());
  } catch (const FileError& error) {
    throw FileError(file.name(), error.cause());
  }
}

std::vector<Profile> read_systems(const std::vector<InputFile>& files, const ReadOptions& options) {
  const InputFile& file = files.front();
  return is_report(file) ? read_report(file, options.progress)
                         : read_export(SqliteFile(file, options.progress), file.name());
}

}  // namespace
}  // namespace nsight

const Format kNsightSystemsFormat{.name = "nsight",
                                  .sniff = nsight::sniff_systems,
                                  .read = nsight::read_systems,
                                  .regroup = nsight::without_exported_reports};

}  // namespace opscope
