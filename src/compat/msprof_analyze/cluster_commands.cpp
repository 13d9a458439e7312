#include "compat/msprof_analyze/cluster_commands.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <list>
#include <sstream>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/common/private_details.h"
#include "cli/common/progress_bar.h"
#include "cli/common/shared_options.h"
#include "compat/msprof_analyze/recipes/run_recipe.h"
#include "compat/msprof_analyze/subcommand.h"
#include "io/scratch_folder.h"
#include "io/zip_writer.h"
#include "load/open_run.h"
#include "render/terminal.h"

namespace opscope {
namespace {

RecipeRun carry_out(Recipe recipe, const Invocation& call, const std::vector<std::string>& paths,
                    const std::string& baseline, Selection selection) {
  if (call.team != nullptr) throw Error("recipes run in one process; use opscope in place of opscope-mpi");
  if (recipe.needs_baseline && baseline.empty())
    throw Error(fmt::format("{} needs a baseline run to compare with", recipe.name));
  ProgressBar bar(call.console);
  const auto options = [&](size_t index) {
    return LoadOptions{.read = {.progress = &bar.progress()},
                       .recording = recording_of(call, index, recipe.needs_baseline ? 2 : 1)};
  };
  const Run run = open_run(paths, options(0)), base = recipe.needs_baseline ? open_run({baseline}, options(1)) : Run();
  return {std::move(recipe), {.runs = {&run, &base}, .selection = std::move(selection)}};
}

RecipeSettings settings_of(const Invocation& call) {
  RecipeSettings settings{
      .rank = parse_integer(call.text("rank_id")).value_or(0),
      .by_operator_name = !call.flag("exclude_op_name"),
      .least_similarity = std::clamp(parse_double(call.text("fuzzy_threshold")).value_or(0.8), 0.0, 1.0),
      .lists_each_side = call.flag("dump_intermediate_results")};
  if (const std::optional<int64_t> top = parse_integer(call.text("top_num"))) settings.top = std::max<int64_t>(*top, 1);
  const std::string kinds = call.text("parallel_types");
  if (kinds.empty()) return settings;
  settings.parallel_kinds.clear();
  for (const std::string_view kind : split(kinds, ';')) {
    std::vector<std::string>& roles = settings.parallel_kinds.emplace_back();
    for (const std::string_view role : split(kind, ',')) roles.emplace_back(trim(role));
  }
  return settings;
}

AgentReply run_msprof_cluster(const Invocation& call) {
  const std::string input = required_flag(call, "profiling_path"), ranks = call.text("rank_list"),
                    step = call.text("step_id");
  Selection selection;
  if (ranks != "all") selection.ranks = parse_number_list(ranks, "rank_list");
  if (!step.empty() && step != "-1") selection.steps = parse_number_list(step, "step_id");
  RecipeRun run =
      carry_out(recipe_named(call.text("mode"), settings_of(call)), call, {input},
                call.text("bp").empty() ? call.text("baseline_profiling_path") : call.text("bp"), std::move(selection));
  print_warnings(run.warnings(), call.console);
  std::filesystem::path folder = call.text("output_path");
  if (folder.empty()) folder = std::filesystem::is_directory(input) ? input : ".";
  AgentReply reply{run.write(folder / "cluster_analysis_output", call.text("export_type")), run.tables_with_rows()};
  print_written(reply.files, call.console);
  return reply;
}

std::vector<std::string_view> recipe_names() {
  std::vector<std::string_view> names;
  for (const Recipe& recipe : all_recipes({})) names.push_back(recipe.name);
  return names;
}

// What `msprof-analyze cluster` would write. Of two runs the first is the baseline.
std::string recipe_files_of_view(const ViewFileInput& input) {
  const Console silent;
  const Invocation call{.options = input.options, .console = silent};
  const std::vector<const Run*>& runs = input.request.runs;
  RecipeRun run(recipe_named(call.text("mode"), settings_of(call)),
                {.runs = {runs.back(), runs.front()}, .selection = input.request.selection});
  const ScratchFolder scratch;
  const std::vector<std::string> paths =
      run.write(scratch.path() + "/cluster_analysis_output", call.text("export_type"));
  if (paths.empty()) throw Error(run.warnings().back().message);
  std::list<std::string> contents;
  std::vector<std::pair<std::string, std::string_view>> files;
  for (const std::string& path : paths) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    files.emplace_back(path.substr(scratch.path().size() + 1), contents.emplace_back(std::move(bytes).str()));
  }
  return zip_of(files);
}

// `flags` are those of the command that bear on the recipes of this view.
ViewFile recipe_files(std::string_view view, const Command& command, std::string_view flags) {
  ViewFile file{view, "cluster_analysis_output.zip", "Files of a msprof-analyze recipe", recipe_files_of_view};
  Option mode{"mode", OptionType::kChoice, "The recipe"};
  for (const Recipe& recipe : all_recipes({})) {
    if (recipe.needs_baseline == (view == "compare")) mode.choices.push_back(recipe.name);
  }
  mode.fallback = mode.choices.front();
  file.options = {mode};
  for (const std::string_view flag : split(flags, ' '))
    file.options.push_back(*std::ranges::find(command.options, flag, &Option::name));
  return file;
}

}  // namespace

void add_recipe_options(Command& command) {
  command.examples.emplace_back("run/ --recipe hccl_sum");
  command.options.insert(
      command.options.begin(),
      {{"recipe", OptionType::kChoice, "Give the tables of one of msprof-analyze's recipes", recipe_names()},
       {"baseline", OptionType::kText, "The other run, for a recipe that compares"}});
  command.run = [plain = command.run](const Invocation& call) {
    if (call.text("recipe").empty()) return plain(call);
    const ReportOutput output(call);
    const Selection selection = selection_of(call);
    Report report =
        carry_out(recipe_named(call.text("recipe"), {.rank = selection.ranks.empty() ? 0 : selection.ranks.front()}),
                  call, call.operands, call.text("baseline"), selection)
            .report();
    output.write(ready_for_output(std::move(report), call, {}));
    return kExitDone;
  };
}

Command msprof_cluster_command() {
  Command command = msprof_command(
      "msprof-analyze cluster", "The files of msprof-analyze cluster and its recipes", "-m slow_rank -d run/ -o out/",
      {{"mode", OptionType::kChoice, "What to work out; also -m", recipe_names(), "all"},
       {"export_type", OptionType::kChoice, "How to write a recipe's tables", {"db", "text", "notebook"}, "db"},
       {"rank_list", OptionType::kText, "Only these ranks, as 0,2", {}, "all"},
       {"step_id", OptionType::kInteger, "Only this step"},
       {"top_num", OptionType::kInteger, "Rows of a recipe that lists the worst"},
       {"rank_id", OptionType::kInteger, "The rank of communication_bottleneck"},
       {"bp", OptionType::kText, "The baseline of cluster_time_compare_summary"},
       {"baseline_profiling_path", OptionType::kText, "The GPU's trace, for calibrate_npu_gpu"},
       {"fuzzy_threshold", OptionType::kNumber, "How alike module names must be, from 0 to 1"},
       {"parallel_types", OptionType::kText, "Kinds of parallelism, as 'dp,edp;tp'"},
       {"exclude_op_name", OptionType::kFlag, "Leave out compute_op_sum's table by name"},
       {"parallel_mode", OptionType::kText, "Accepted; see --threads"},
       {"data_simplification", OptionType::kFlag, "Accepted and ignored"},
       {"dump_intermediate_results", OptionType::kFlag, "Also write each side of calibrate_npu_gpu"}},
      run_msprof_cluster);
  command.is_default = true;
  command.files = {recipe_files("cluster", command, "export_type top_num rank_id parallel_types exclude_op_name"),
                   recipe_files("compare", command, "export_type fuzzy_threshold dump_intermediate_results")};
  return command;
}

}  // namespace opscope
