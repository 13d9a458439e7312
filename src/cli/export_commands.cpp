#include "cli/export_commands.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "cli/common/private_details.h"
#include "cli/common/progress_bar.h"
#include "cli/common/session.h"
#include "cli/common/shared_options.h"
#include "export/database.h"
#include "export/run_report.h"
#include "export/trace.h"
#include "io/listing.h"
#include "io/zip_writer.h"
#include "load/open_run.h"
#include "readers/graph/graph_formats.h"
#include "views/graph/graph.h"

namespace opscope {
namespace {

// A kind of file that holds a whole run.
struct RunFormat {
  std::string_view name;
  std::vector<std::string_view> extensions;
  std::vector<Warning> (*write)(const Run&, const Selection&, const std::string& path, Redactor,
                                const UserSettings&) = nullptr;
};

constexpr std::string_view kHtml = "html", kXlsx = "xlsx";

template <const std::string_view& kFormat>
std::vector<Warning> write_report(const Run& run, const Selection& selection, const std::string& path,
                                  Redactor redactor, const UserSettings& settings) {
  OutputFile file(path);
  std::vector<Report> reports = reports_of_run(request_for_all_views(run, selection, settings));
  std::vector<Warning> warnings = findings_and_warnings(reports).warnings;
  file.write(render_run_report(run, std::move(reports), kFormat, std::move(redactor)));
  file.commit();
  return warnings;
}

std::vector<Warning> write_trace(const Run& run, const Selection& selection, const std::string& path, Redactor redactor,
                                 const UserSettings&) {
  return export_trace(run, selection, path, std::move(redactor));
}

const RunFormat& chosen_run_format(const std::vector<RunFormat>& formats, const Invocation& invocation) {
  const std::string name = invocation.text("format"), path = invocation.text("output");
  std::vector<std::string> choices;
  for (const RunFormat& format : formats) {
    const auto ends_path = [&](std::string_view extension) { return lower(path).ends_with(extension); };
    const bool chosen = name.empty() ? std::ranges::any_of(format.extensions, ends_path) : name == format.name;
    if (chosen && !path.empty() && path != "-") return format;
    choices.push_back(fmt::format("-o FILE{}", format.extensions.front()));
  }
  if (path.empty() || path == "-") throw Error("name the file to write: " + join(choices, " or "));
  throw FileError(path, fmt::format("its extension names no format; give {}, or --format", join(choices, " or ")));
}

Command run_file_command(std::string_view name, std::string_view description, const std::vector<RunFormat>& formats) {
  Command command{.name = name,
                  .description = description,
                  .operands = "PATH -o FILE",
                  .options = {{"format", OptionType::kChoice, "The kind of file, where its extension does not say"},
                              {"output", OptionType::kText, "Write to this file; its extension picks the format"}}};
  for (const RunFormat& format : formats) command.options.front().choices.push_back(format.name);
  for (const Option& option : input_options()) command.options.push_back(option);
  command.options.push_back(private_option());
  command.run = [formats](const Invocation& invocation) {
    const RunFormat& format = chosen_run_format(formats, invocation);
    const Selection selection = selection_of(invocation);
    refuse_to_overwrite(invocation.text("output"), invocation.operands);
    std::vector<Warning> warnings;
    {
      ProgressBar bar(invocation.console);
      const Run run = open_input(invocation, invocation.operands, &bar.progress(), kRereadCacheBytes);
      for (const RunEntry& entry : run.entries) refuse_to_overwrite(invocation.text("output"), {entry.file});
      Redactor redactor = redactor_for(invocation, invocation.operands);
      redactor.add_run(run, selection);
      warnings = format.write(run, selection, invocation.text("output"), std::move(redactor), invocation.settings);
    }
    print_warnings(warnings, invocation.console);
    return kExitDone;
  };
  return command;
}

int export_context_binaries(const Invocation& call) {
  const std::string folder = call.text("output");
  if (folder.empty() || call.operands.size() != 1 || std::filesystem::is_directory(call.operands.front()))
    throw Error("--context-binaries takes one model file and -o FOLDER");
  WarningLog unused;
  const EmbeddedBinaries found = embedded_binaries(list_files(call.operands.front(), unused).front());
  OutputFiles files;
  std::string listing;
  for (const EmbeddedBinary& binary : found.binaries) {
    const std::string path = folder + "/" + binary.file_name;
    refuse_to_overwrite(path, call.operands);
    files.write(path, binary.bytes);
    listing += printable(fmt::format("{}  {}", path, human_bytes(binary.bytes.size()))) + "\n";
  }
  files.commit();
  call.console.out(listing);
  return kExitDone;
}

std::string context_binaries_of_view(const ViewFileInput& input) {
  const CostedGraph costed = graph_of_run(input.request);
  if (!costed.owner) throw FileError(input.request.run().path, "it holds no graph");
  std::error_code counts_as_absent;
  if (!std::filesystem::is_regular_file(costed.owner->file, counts_as_absent))
    throw FileError(costed.owner->file, "it is in an archive; unpack that, and open the model");
  WarningLog unused;
  const EmbeddedBinaries found = embedded_binaries(list_files(costed.owner->file, unused).front());
  std::vector<std::pair<std::string, std::string_view>> files;
  files.reserve(found.binaries.size());
  for (const EmbeddedBinary& binary : found.binaries) files.emplace_back(binary.file_name, binary.bytes);
  return zip_of(files);
}

}  // namespace

Command report_command() {
  return run_file_command("report", "Every view of a run in one HTML page or workbook, to send to a colleague",
                          {{kHtml, {".html", ".htm"}, write_report<kHtml>}, {kXlsx, {".xlsx"}, write_report<kXlsx>}});
}

Command export_command() {
  Command command = run_file_command(
      "export", "Chosen ranks and steps as a Chrome trace for Perfetto, or as an SQLite database",
      {{"chrome", {".json"}, write_trace}, {"sqlite", {".sqlite", ".sqlite3", ".db"}, export_database}});
  command.options.push_back({"context-binaries", OptionType::kFlag,
                             "Instead, write the QNN binaries of a .pte or ONNX model into the folder -o"});
  command.files = {{"graph", "context_binaries.zip", "QNN context binaries", context_binaries_of_view}};
  command.run = [of_run = command.run](const Invocation& call) {
    return call.flag("context-binaries") ? export_context_binaries(call) : of_run(call);
  };
  return command;
}

}  // namespace opscope
