#include "compat/accuracy_compare/accuracy_compare.h"

#include "base/error.h"
#include "cli/common/shared_options.h"
#include "cli/common/view_command.h"
#include "compat/accuracy_compare/accuracy_workbook.h"
#include "views/list/views.h"

namespace opscope {

void add_accuracy_compare(std::vector<Command>& commands) {
  Command& command = command_named(commands, "numerics");
  command.options.push_back({"dump-all-tensors", OptionType::kFlag, "Has no effect, as in Paddle's compare_accuracy"});
  command.files.push_back({"numerics", "accuracy.xlsx", "Workbook of compare_accuracy", [](const ViewFileInput& input) {
                             const Report report = input.report();
                             if (report.table("tensor_logs").rows.empty())
                               throw Error("That workbook takes logs of tensors.");
                             return accuracy_workbook(report);
                           }});
  command.run = [](const Invocation& invocation) {
    const ReportOutput output(invocation);
    const Report report = answer_view(*find_view("numerics"), invocation, output.is_whole_text());
    const bool as_paddle =
        output.format_name() == "xlsx" && invocation.text("table").empty() && !report.table("tensor_logs").rows.empty();
    as_paddle ? output.write_rendered(accuracy_workbook(report), report.warnings) : output.write(report);
    return report.gate_tripped ? kExitGateTripped : kExitDone;
  };
}

}  // namespace opscope
