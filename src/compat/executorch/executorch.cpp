#include "compat/executorch/executorch.h"

#include "cli/common/graph_command.h"
#include "compat/executorch/scales_workbook.h"

namespace opscope {

void add_executorch(std::vector<Command>& commands) {
  Command& command = command_named(commands, "graph");
  command.files.push_back({"graph", "scales.xlsx", "Workbook of parameters and scales", [](const ViewFileInput& input) {
                             return scales_workbook(graph_of_run(input.request).graph());
                           }});
  command.run = [as_view = command.run](const Invocation& call) {
    const bool is_workbook = requested_format(call) == "xlsx" && call.text("table").empty() &&
                             !(call.text("output").empty() && call.console.out_is_terminal);
    if (!is_workbook) return as_view(call);
    return write_graph(call, [](const CostedGraph& costed) { return scales_workbook(costed.graph()); });
  };
}

}  // namespace opscope
