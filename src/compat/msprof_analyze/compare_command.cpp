#include "compat/msprof_analyze/compare_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/error.h"
#include "base/numbers.h"
#include "cli/common/private_details.h"
#include "cli/common/shared_options.h"
#include "compat/msprof_analyze/compare_calls.h"
#include "compat/msprof_analyze/compare_totals.h"
#include "compat/msprof_analyze/subcommand.h"
#include "io/json.h"
#include "load/open_run.h"
#include "render/terminal.h"

namespace opscope {
namespace {

constexpr std::array<std::string_view, 6> kComparisons = {"enable_profiling_compare", "enable_operator_compare",
                                                          "enable_memory_compare",    "enable_communication_compare",
                                                          "enable_api_compare",       "enable_kernel_compare"};

// It is written as a Python dict: {'a': 'b'}.
NameMap name_map_of(std::string text) {
  std::ranges::replace(text, '\'', '"');
  const std::optional<Json> map = Json::parse(text.empty() ? "{}" : text);
  if (!map || map->type != Json::Type::kObject) throw Error("--op_name_map takes a dict such as {'old': 'new'}");
  NameMap names;
  for (const Json& entry : map->items) names[entry.key] = entry.text;
  return names;
}

std::vector<CompareSheet> comparison_sheets(const Invocation& call, const Scope& base, const Scope& comparison) {
  const bool wants_all = std::ranges::none_of(kComparisons, [&](std::string_view flag) { return call.flag(flag); });
  const auto wants = [&](std::string_view part) {
    return wants_all || call.flag(fmt::format("enable_{}_compare", part));
  };
  const NameMap names = name_map_of(call.text("op_name_map"));
  const int64_t most_kernels = parse_integer(call.text("max_kernel_num")).value_or(INT64_MAX);
  if (most_kernels <= 3) throw Error("--max_kernel_num takes a number above 3");
  std::vector<CompareSheet> sheets;
  const auto add_paired = [&](auto make, bool into_modules) {
    const std::vector<OrderedCall> before = without_hccl(calls_in_order(base, names, most_kernels, into_modules),
                                                         base.profile()),
                                   after = without_hccl(calls_in_order(comparison, names, most_kernels, into_modules),
                                                        comparison.profile());
    std::array<CompareSheet, 2> made =
        make({base.profile(), comparison.profile(), align_calls(before, after, call.flag("use_input_shape"))});
    sheets.insert(sheets.end(), std::move_iterator(made.begin()),
                  std::move_iterator(made.end() - (call.flag("disable_details") ? 1 : 0)));
  };
  const bool has_modules =
      !call.flag("disable_module") && base.profile().has(Facet::kModules) && comparison.profile().has(Facet::kModules);
  if (wants("profiling")) sheets.push_back(overall_sheet(base, comparison));
  if (wants("operator")) add_paired(has_modules ? module_sheets : operator_sheets, has_modules);
  if (wants("memory")) add_paired(memory_sheets, false);
  if (wants("communication")) sheets.push_back(communication_sheet(base, comparison));
  if (wants("api")) sheets.push_back(api_sheet(base, comparison));
  if (wants("kernel")) sheets.push_back(kernel_sheet(base, comparison, call.flag("use_kernel_type")));
  return sheets;
}

void redact_sheets(std::vector<CompareSheet>& sheets, const std::function<void(Value&)>& redact) {
  for (CompareSheet& sheet : sheets) {
    for (Row& row : sheet.rows) std::ranges::for_each(row, redact);
  }
}

AgentReply run_msprof_compare(const Invocation& call) {
  const std::array<std::string, 2> paths = {required_flag(call, "benchmark_profiling_path"),
                                            required_flag(call, "profiling_path")};
  if (call.text("base_step").empty() != call.text("comparison_step").empty())
    throw Error("--base_step and --comparison_step go together");
  std::vector<std::shared_ptr<const Profile>> profiles;
  std::vector<Scope> scopes;
  Redactor redactor = redactor_for(call, {paths[0], paths[1]});
  for (const std::string& path : paths) {
    const std::optional<int64_t> recording = recording_of(call, profiles.size(), paths.size());
    const Run run = open_run({path}, {.recording = recording});
    if (run.entries.size() > 1 || (!recording && !run.other_recordings.empty()))
      throw FileError(path, "it holds several profiles; name one rank's, or use `opscope compare`");
    const Profile& profile = *profiles.emplace_back(run.entries.front().load());
    redactor.add_run(run, {});
    const std::optional<int64_t> step = parse_integer(call.text(scopes.empty() ? "base_step" : "comparison_step"));
    const Scope& scope = scopes.emplace_back(
        profile, Selection{.steps = step ? std::vector{*step} : std::vector<int64_t>(), .finds_steps = false});
    if (step && scope.steps().empty()) throw FileError(path, fmt::format("it has no step {}", *step));
    if (!profile.has(Facet::kTimeline)) throw FileError(path, "it has no timeline, so no times to compare");
    print_warnings(profile.warnings.all(), call.console);
  }
  std::vector<CompareSheet> sheets = comparison_sheets(call, scopes[0], scopes[1]);
  redact_sheets(sheets, [&](Value& cell) { redactor.redact(cell); });
  Table overall{.columns = {{"part", Unit::kText, "Part"},
                            {"base", Unit::kNumber, "Base (ms)"},
                            {"comparison", Unit::kNumber, "Comparison (ms)"}}};
  for (const Row& row : sheets.front().name == "OverallMetrics" ? sheets.front().rows : std::vector<Row>()) {
    if (!row[0].text()->starts_with('\t')) overall.add_row({row[0], row[1], row[4]});
  }
  if (!overall.rows.empty())
    call.console.out(render_text({.title = fmt::format("From {} to {}", paths[0], paths[1]), .tables = {overall}},
                                 {call.console.width}));
  overall.name = "OverallMetrics";
  return {.files = write_msprof_files(call, {{fmt::format("performance_comparison_result_{}.xlsx", msprof_timestamp()),
                                              comparison_workbook(sheets, std::string(redactor.text(paths[0])),
                                                                  std::string(redactor.text(paths[1])))}}),
          .sheets = {overall}};
}

// For the workbench: every sheet, for the first selected rank of each run.
std::string comparison_of_view(const ViewFileInput& input) {
  const Selection& selection = input.request.selection;
  std::vector<std::shared_ptr<const Profile>> profiles;
  std::vector<Scope> scopes;
  for (const Run* run : {input.request.runs.front(), input.request.runs.back()}) {
    const auto entry =
        std::ranges::find_if(run->entries, [&](const RunEntry& one) { return selection.has_rank(one.rank); });
    if (entry == run->entries.end() || !profiles.emplace_back(entry->load())->has(Facet::kTimeline))
      throw FileError(run->path, "it has no timeline of that rank, so no times to compare");
    scopes.emplace_back(*profiles.back(), Selection{.steps = selection.steps, .finds_steps = false});
  }
  const Console unused;
  std::vector<CompareSheet> sheets = comparison_sheets({.console = unused}, scopes[0], scopes[1]);
  redact_sheets(sheets, input.redact);
  return comparison_workbook(sheets, input.request.runs.front()->path, input.request.runs.back()->path);
}

}  // namespace

Command msprof_compare_command() {
  std::vector<Option> options = {{"benchmark_profiling_path", OptionType::kText, "The base profile; also -bp"}};
  for (const std::string_view flag : kComparisons)
    options.push_back({flag, OptionType::kFlag, "Write this part; with none of these flags, all are written"});
  options.insert(options.end(),
                 {{"disable_details", OptionType::kFlag, "Write only the statistics"},
                  {"disable_module", OptionType::kFlag, "Compare operators even where there are modules"},
                  {"max_kernel_num", OptionType::kInteger, "Look into operators with more kernels than this"},
                  {"op_name_map", OptionType::kText, "Compare names as others: {'old': 'new'}"},
                  {"use_input_shape", OptionType::kFlag, "Pair operators by their shapes too"},
                  {"use_kernel_type", OptionType::kFlag, "Compare kernels by type alone"},
                  {"gpu_flow_cat", OptionType::kText, "Accepted; launches are found without it"},
                  {"base_step", OptionType::kInteger, "Only this step of the base"},
                  {"comparison_step", OptionType::kInteger, "Only this step of the other"},
                  private_option()});
  Command command = msprof_command("msprof-analyze compare", "The workbook of msprof-analyze compare, with its flags",
                                   "-bp trace.json.gz -d trace.json.gz -o out/", options, run_msprof_compare);
  command.files = {
      {"compare", "performance_comparison_result.xlsx", "Workbook of msprof-analyze compare", comparison_of_view}};
  return command;
}

}  // namespace opscope
