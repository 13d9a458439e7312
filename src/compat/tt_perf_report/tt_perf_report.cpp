#include "compat/tt_perf_report/tt_perf_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/numbers.h"
#include "base/output_file.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/common/shared_options.h"
#include "compat/tt_perf_report/stacked_picture.h"
#include "compat/tt_perf_report/tt_perf_tables.h"
#include "io/listing.h"
#include "readers/tenstorrent/tenstorrent.h"
#include "render/terminal.h"
#include "views/common/table_edits.h"
#include "views/common/visit.h"
#include "views/tenstorrent/dispatch_findings.h"
#include "views/tenstorrent/dispatch_tables.h"
#include "views/tenstorrent/perf.h"

namespace opscope {
namespace {

// The original takes what follows the last signpost, unless signposts that exist are named.
std::vector<const OperatorCall*> original_window(const Profile& profile, const Invocation& call,
                                                 std::vector<Warning>& warnings) {
  const OperatorCalls& log = *profile.operator_calls;
  std::vector<const OperatorCall*> all = ordered_calls(log, call.flag("tracing-mode"));
  const auto is_signpost = [](const OperatorCall* one) { return one->place == CallPlace::kSignpost; };
  const auto last = std::find_if(all.rbegin(), all.rend(), is_signpost);
  if (call.flag("ignore-signposts")) return all;
  for (const std::string& name : {call.text("start-signpost"), call.text("end-signpost")}) {
    if (!name.empty() && !between_signposts(profile, all, name, ""))
      warnings.push_back({"tenstorrent.no_signpost", profile.file, 1, fmt::format("There is no signpost '{}'.", name)});
  }
  if (last == all.rend()) return all;
  std::optional<std::vector<const OperatorCall*>> window =
      between_signposts(profile, all, call.text("start-signpost"), call.text("end-signpost"));
  if (!window) {
    const std::string_view name = profile.strings[log.setup_of(**last).name];
    window = between_signposts(profile, all, name, "");
    const auto operations = [&](const std::vector<const OperatorCall*>& some) {
      return std::ssize(some) - std::ranges::count_if(some, is_signpost);
    };
    warnings.push_back(
        {"tenstorrent.signpost_default", profile.file, 1,
         fmt::format("Only what follows the signpost '{}' is reported, which leaves out {} of {} operations. "
                     "--ignore-signposts takes them all, and `opscope perf` lists the windows.",
                     name, operations(all) - operations(*window), operations(all))});
  }
  if (!call.flag("print-signposts")) std::erase_if(*window, is_signpost);
  return *window;
}

void write_csv(const std::string& path, Table table, const Invocation& call, OutputFiles& files) {
  refuse_to_overwrite(path, call.operands);
  Report report;
  report.tables.push_back(std::move(table));
  files.write(path, render_csv(report, {}));
}

void print_dispatches(const Profile& profile, const std::vector<DispatchFigures>& rows, Report report,
                      const Invocation& call) {
  Table table = dispatches_table(profile, rows);
  Table advice{.name = "advice",
               .title = "Advice on matmuls",
               .columns = {table.columns[1], table.columns[2], {"advice", Unit::kText, "Advice"}}};
  for (size_t index = 0; index < table.rows.size() && !call.flag("no-advice"); ++index) {
    const bool is_notable = table.at(index, "share").number() >= parse_double(call.text("min-percentage"));
    if (is_notable && !table.at(index, "advice").is_null())
      advice.add_row({table.at(index, "id"), table.at(index, "label"), table.at(index, "advice")});
  }
  if (!advice.rows.empty()) report.tables.insert(report.tables.begin(), std::move(advice));
  report.tables.insert(report.tables.begin(), std::move(table));
  for (Table& one : report.tables) hide_idle_columns(one, {"rank"});
  if (!call.flag("no-advice")) report.findings = dispatch_findings(profile, rows, !call.flag("no-merge-devices"));
  std::ranges::stable_sort(report.findings, std::greater<>(), &Finding::saving);
  const bool colour = call.flag("color") || (call.console.colour && !call.flag("no-color"));
  call.console.out(render_text(report, {call.console.width, colour, std::max<size_t>(rows.size(), 1)}));
}

int run_tt_perf_report(const Invocation& call) {
  WarningLog listing;
  std::vector<InputFile> files;
  for (const std::string& path : call.operands) {
    if (std::filesystem::is_directory(path))
      throw FileError(path, "it is a folder; name the ops_perf_results CSV in it");
    files.push_back(list_files(path, listing).front());
  }
  const Profile profile = read_joined_operations(files);
  std::vector<Warning> warnings = profile.warnings.all();
  const std::string architecture = call.text("arch"), grouping = call.text("group-by"), csv = call.text("csv");
  const FigureOptions options{architecture, !call.flag("no-merge-devices"), !call.flag("no-host-ops"),
                              parse_id_range(call.text("id-range")), parse_integer(call.text("active-experts"))};
  const std::vector<DispatchFigures> rows = figures_of(profile, original_window(profile, call, warnings), options);
  Report report{.title = "Performance report of " + profile.file, .facts = dispatch_facts(profile, rows, options)};
  const Table stacked = stacked_table(profile, rows, grouping, !options.merges_devices);
  const bool summarises = !call.flag("no-summary") && !call.flag("no-stacked-report") && !rows.empty();
  OutputFiles outputs;
  if (csv.empty()) {
    if (summarises) report.tables = {stacked};
    print_dispatches(profile, rows, report, call);
  } else {
    call.console.out(render_text(report, {call.console.width}));
    write_csv(csv, tt_perf_table(profile, rows, !call.flag("no-advice"), call.flag("raw-op-codes")), call, outputs);
  }
  std::string base = call.text("summary-file").empty() ? call.text("stacked-csv") : call.text("summary-file");
  if (base.empty() && !csv.empty()) base = std::filesystem::path(csv).replace_extension().string() + "_stacked";
  if (summarises && !base.empty()) {
    write_csv(base + ".csv", tt_stacked_table(stacked, grouping == "category", !options.merges_devices), call, outputs);
    try {
      outputs.write(base + ".png", stacked_picture(stacked, call.flag("classic-colors")));
    } catch (const PictureFailure& failure) {
      warnings.push_back({"tenstorrent.no_picture", base + ".png", 1, fmt::format("Not written: {}.", failure.what())});
    }
  }
  print_written(outputs.commit(), call.console);
  print_warnings(warnings, call.console);
  return kExitDone;
}

// For the workbench: what the page shows of the first selected rank, in the original's layout.
template <typename Make>
std::string file_of_shown_rows(const Request& request, Make make) {
  std::string bytes;
  reduce_profiles(
      request, request.run(),
      [&](const Scope& scope) {
        return scope.profile().has(Facet::kDispatches) ? make(scope.profile(), selected_figures(scope, request))
                                                       : std::string();
      },
      [&](std::string one) {
        if (bytes.empty()) bytes = std::move(one);
      });
  if (bytes.empty()) throw FileError(request.run().path, "it has no table of operations");
  return bytes;
}

std::string perf_csv_of_view(const ViewFileInput& input) {
  return file_of_shown_rows(input.request, [](const Profile& profile, const std::vector<DispatchFigures>& rows) {
    return render_csv({.tables = {tt_perf_table(profile, rows, true, false)}}, {});
  });
}

template <bool kAsPicture>
std::string stacked_file_of_view(const ViewFileInput& input) {
  const std::string_view grouping = input.request.text("group-by").empty() ? "memory" : input.request.text("group-by");
  const bool by_device = input.request.flag("no-merge-devices");
  return file_of_shown_rows(input.request, [&](const Profile& profile, const std::vector<DispatchFigures>& rows) {
    const Table stacked = stacked_table(profile, rows, grouping, by_device);
    return kAsPicture ? stacked_picture(stacked, false)
                      : render_csv({.tables = {tt_stacked_table(stacked, grouping == "category", by_device)}}, {});
  });
}

std::vector<std::string> respell_tt_perf_report(std::vector<std::string> arguments) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    std::string& argument = arguments[index];
    const std::string_view before = index > 0 ? arguments[index - 1] : std::string_view();
    // "-200" would be taken for a flag.
    if (before == "--id-range" && argument.starts_with('-')) argument.insert(0, "0");
    if (before != "--arch" && !argument.starts_with("--arch=")) continue;
    argument = lower(argument);
    if (argument.ends_with("_b0")) argument.resize(argument.rfind('_'));
  }
  return arguments;
}

}  // namespace

void add_tt_perf_report(std::vector<Command>& commands) {
  Command command{
      .name = "tt-perf-report",
      .description = "The report and CSV files of tt-perf-report, with its flags",
      .operands = "CSV...",
      .options = {{"csv", OptionType::kText, "Write the table to this file, and the stacked report beside it"},
                  {"summary-file", OptionType::kText, "Write the stacked report to this name plus .csv and .png"},
                  {"ignore-signposts", OptionType::kFlag, "Report the whole file"},
                  {"print-signposts", OptionType::kFlag, "Keep the signposts as rows"},
                  {"min-percentage", OptionType::kNumber, "Print no advice on operations below this share", {}, "0.5"},
                  {"no-advice", OptionType::kFlag, "Leave out the advice"},
                  {"raw-op-codes", OptionType::kFlag, "Add a column with the bare code"},
                  {"no-summary", OptionType::kFlag, "Leave out the stacked report"},
                  {"color", OptionType::kFlag, "Always use colour"},
                  {"no-color", OptionType::kFlag, "Never use colour"},
                  {"no-stacked-report", OptionType::kFlag, "The same as --no-summary"},
                  {"stacked-csv", OptionType::kText, "The same as --summary-file"},
                  {"classic-colors", OptionType::kFlag, "Colour the picture by row, not by category"},
                  {"no-stack-by-in0", OptionType::kFlag, "Accepted and ignored"}},
      .run = run_tt_perf_report,
      .respell = respell_tt_perf_report};
  for (const Option& option : perf_view().options) {
    if (option.name != "sort" && option.name != "window" && option.name != "search") command.options.push_back(option);
  }
  command.examples = {"ops_perf_results.csv --csv report.csv"};
  command.files = {{"perf", "perf_report.csv", "Table of tt-perf-report", perf_csv_of_view},
                   {"perf", "perf_report_stacked.csv", "Stacked report of tt-perf-report", stacked_file_of_view<false>},
                   {"perf", "perf_report_stacked.png", "Stacked report as a picture", stacked_file_of_view<true>}};
  report_unused_flags(command);
  commands.push_back(std::move(command));
}

}  // namespace opscope
