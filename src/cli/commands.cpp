#include "cli/commands.h"

#include "cli/capture_command.h"
#include "cli/common/advise_command.h"
#include "cli/common/graph_command.h"
#include "cli/common/serve.h"
#include "cli/common/view_command.h"
#include "cli/export_commands.h"
#include "cli/fetch_command.h"
#include "cli/reference_commands.h"
#include "cli/session_command.h"
#include "cli/sql_command.h"
#include "compat/accuracy_compare/accuracy_compare.h"
#include "compat/executorch/executorch.h"
#include "compat/msprof_analyze/msprof_analyze.h"
#include "compat/tt_perf_report/tt_perf_report.h"
#include "compat/ttnn_visualizer/ttnn_visualizer.h"
#include "compat/visualdl/visualdl.h"
#include "views/list/views.h"

namespace opscope {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  for (const View& view : all_views()) commands.push_back(view_command(view));
  add_baseline_option(command_named(commands, "advise"));
  add_picture_formats(command_named(commands, "graph"));
  const auto head_the_rest = [&](std::string_view heading) {
    for (Command& command : commands) command.heading = command.heading.empty() ? heading : command.heading;
  };
  commands.insert(commands.end(), {open_command(), sql_command(), report_command(), export_command(), fetch_command(),
                                   capture_qnn_command()});
  head_the_rest("Browse, query, export and fetch:");

  add_accuracy_compare(commands);
  add_executorch(commands);
  add_visualdl(commands);
  add_tt_perf_report(commands);
  add_ttnn_visualizer(commands);
  add_msprof_analyze(commands);
  head_the_rest("In place of other tools:");

  commands.insert(commands.end(), {completion_command(), manual_command(), session_command()});
  head_the_rest("For shells and programs:");
  return commands;
}

}  // namespace opscope
