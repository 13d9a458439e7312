#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "export/database.h"
#include "export/trace.h"
#include "io/input_file.h"
#include "server/reports.h"
#include "server/routes.h"

namespace opscope {
namespace {

// A folder that only this user can enter, and that goes with this object.
class ExportFolder {
 public:
  ExportFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw FileError(path_, "cannot make a temporary folder");
  }
  ExportFolder(const ExportFolder&) = delete;
  ExportFolder& operator=(const ExportFolder&) = delete;
  ~ExportFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string file(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "opscope-XXXXXX";
};

}  // namespace

HttpResponse get_run_export(const Call& call) {
  constexpr int64_t kLargestDownload = int64_t{2} << 30;  // It passes through memory here and in the browser.
  const bool is_trace = call.choice("format", {"chrome", "sqlite"}) == 0;
  const std::string name = is_trace ? "trace.json" : "run.sqlite";
  const ExportFolder folder;
  const Run run = call.while_wanted(*call.served);
  if (is_trace) {
    export_trace(run, call.selection(), folder.file(name), redactor_for(call));
  } else {
    export_database(run, call.selection(), folder.file(name), redactor_for(call), call.workbench.settings());
  }
  const InputFile file(folder.file(name), static_cast<int64_t>(std::filesystem::file_size(folder.file(name))));
  if (file.size() > kLargestDownload)
    throw Error("The export is over 2 GiB. Select fewer ranks or steps, or use `opscope export`.");
  return {.body = file.open_stored()->take(file.size()), .media_type = "application/octet-stream", .file_name = name};
}

}  // namespace opscope
