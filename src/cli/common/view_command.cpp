#include "cli/common/view_command.h"

#include "base/text.h"
#include "cli/common/private_details.h"
#include "cli/common/progress_bar.h"
#include "cli/common/session.h"
#include "cli/common/shared_options.h"

namespace opscope {
namespace {

// "[REFERENCE] TEST": what may be left out comes first.
std::string operands_of(const View& view) {
  std::vector<std::string> names(view.inputs.begin(), view.inputs.end());
  for (size_t index = 0; index + view.required_inputs < names.size(); ++index) names[index] = "[" + names[index] + "]";
  return join(names, " ") + (view.repeats_last_input ? "..." : "");
}

}  // namespace

Report answer_view(const View& view, const Invocation& invocation, bool is_for_text) {
  // A session sends the tables along with the text.
  Request request{.selection = selection_of(invocation),
                  .settings = invocation.settings,
                  .is_for_text = is_for_text && invocation.console.session == nullptr};
  for (const Option& option : view.options) {
    const auto given = invocation.options.find(option.name);
    if (given != invocation.options.end()) request.options.insert(*given);
  }
  ProgressBar bar(invocation.console);
  const std::vector<std::string>& paths = invocation.operands;
  const size_t count = view.inputs.size() == 1 ? 1 : paths.size();
  std::vector<Run> runs;
  runs.reserve(count);
  for (size_t index = 0; index < count; ++index)
    runs.push_back(
        open_input(invocation, count == 1 ? paths : std::vector{paths[index]}, &bar.progress(), {}, index, count));
  for (const Run& run : runs) request.runs.push_back(&run);
  return ready_for_output(run_view(view, request), invocation, request.runs);
}

Command view_command(const View& view) {
  // A view of one run takes any number of paths, as a shell's wildcard gives.
  const bool one_run = view.inputs.size() == 1;
  Command command{.name = view.name,
                  .description = view.description,
                  .operands = operands_of(view),
                  .fewest_operands = view.required_inputs,
                  .most_operands = one_run || view.repeats_last_input ? SIZE_MAX : view.inputs.size(),
                  .options = view.options,
                  .is_shareable = view.is_shareable,
                  .heading = view.question};
  for (const std::vector<Option>& shared : {output_options(), input_options()}) {
    command.options.insert(command.options.end(), shared.begin(), shared.end());
  }
  command.options.push_back(private_option());
  command.run = [&view](const Invocation& invocation) {
    const ReportOutput output(invocation);
    const Report report = answer_view(view, invocation, output.is_whole_text());
    output.write(report);
    return report.gate_tripped ? kExitGateTripped : kExitDone;
  };
  return command;
}

}  // namespace opscope
