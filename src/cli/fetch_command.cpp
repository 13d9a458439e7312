#include "cli/fetch_command.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>

#include "analysis/common/table_edits.h"
#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "cli/progress_bar.h"
#include "remote/saved_places.h"
#include "remote/sync.h"
#include "render/render.h"
#include "store/connections.h"
#include "store/data_folder.h"

namespace opscope {
namespace {

RemotePlace fetched_place(const Invocation& call) {
  const std::string& operand = call.operands.front();
  if (std::optional<RemotePlace> saved = contains(operand, ":") ? std::nullopt : saved_place(operand)) return *saved;
  const SavedConnection connection{call.text("save"), operand, parse_integer(call.text("port")),
                                   call.text("identity-file")};
  RemotePlace place = place_of(connection);
  if (!connection.name.empty()) save_connection(connection);
  return place;
}

int run_fetch(const Invocation& call) {
  const RemotePlace place = fetched_place(call);
  const std::vector<RemoteRun> runs = list_remote_runs(place);
  const std::string wanted = call.text("run"), into = call.text("output");
  if (runs.empty()) throw FileError(call.operands.front(), "it is empty: there are no files in it");
  if (!wanted.empty() && std::ranges::count(runs, wanted, &RemoteRun::name) == 0) {
    throw FileError(call.operands.front(), fmt::format("there is no run '{}'; --list names them", wanted));
  }
  Table table{.name = "remote_runs",
              .title = "Runs, newest first",
              .columns = {{"name", Unit::kText, "Run"},
                          {"modified", Unit::kText, "Modified"},
                          {"files", Unit::kCount, "Files", kAdditive},
                          {"bytes", Unit::kBytes, "Size", kAdditive},
                          {"state", Unit::kText, "Copy"},
                          {"fetched_bytes", Unit::kBytes, "Fetched now", kAdditive},
                          {"folder", Unit::kText, "Folder", kDetail}}};
  Report report{.title = "Runs at " + call.operands.front()};
  for (const RemoteRun& run : runs) {
    const std::string folder = into.empty()      ? usual_copy_folder(data_folder(), place, run)
                               : run.name == "." ? into
                                                 : fmt::format("{}/{}", into, run.name);
    std::optional<int64_t> fetched;
    if (!call.flag("list") && (call.flag("all") || run.name == (wanted.empty() ? runs.front().name : wanted))) {
      ProgressBar bar(call.console);
      fetched = sync_run(place, run, folder, bar.progress()).bytes;
      report.facts.push_back({"Copied to", folder});
    }
    table.add_row(
        {run.name,
         fmt::format("{:%Y-%m-%d %H:%M}", fmt::localtime(std::clamp<std::time_t>(run.modified, 0, INT64_C(1) << 36))),
         run.files.size(), run.bytes, state_name(state_of_copy(run, folder)), fetched, folder});
  }
  hide_idle_columns(table);
  report.tables.push_back(std::move(table));
  call.console.out(find_output_format(call.text("format"))->render(report, {call.console.width, call.console.colour}));
  return kExitDone;
}

}  // namespace

Command fetch_command() {
  return {.name = "fetch",
          .description = "List the runs on another machine over SSH, and copy the newest",
          .operands = "[USER@]HOST:PATH",
          .most_operands = 1,
          .options = {{"list", OptionType::kFlag, "Only list them"},
                      {"run", OptionType::kText, "Copy this run, not the newest"},
                      {"all", OptionType::kFlag, "Copy every run"},
                      {"output", OptionType::kText, "Copy into this folder, not into the data folder"},
                      {"port", OptionType::kInteger, "The SSH port"},
                      {"identity-file", OptionType::kText, "A key to offer besides those of your SSH configuration"},
                      {"save", OptionType::kText, "Remember the place under this name, which then stands for it"},
                      {"format", OptionType::kChoice, "Output format", {"text", "json", "csv"}, "text"}},
          .run = run_fetch};
}

}  // namespace opscope
