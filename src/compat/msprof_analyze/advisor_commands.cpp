#include "compat/msprof_analyze/advisor_commands.h"

#include <cstdlib>

#include "cli/common/advise_command.h"
#include "cli/common/private_details.h"
#include "compat/msprof_analyze/advisor_files.h"
#include "compat/msprof_analyze/chinese_advice.h"
#include "compat/msprof_analyze/subcommand.h"
#include "render/render.h"

namespace opscope {
namespace {

// The original's default is Chinese for everyone; ours follows the locale.
bool wants_chinese(const Invocation& call) {
  if (!call.text("language").empty()) return call.text("language") == "cn";
  for (const char* name : {"LC_ALL", "LC_MESSAGES", "LANG"}) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return std::string_view(value).starts_with("zh");
  }
  return false;
}

Report in_language(Report advice, bool in_chinese) {
  if (in_chinese) put_into_chinese(advice);
  return advice;
}

std::string advisor_page(const Report& advice, bool in_chinese) {
  return in_chinese ? chinese_html(advice) : render_html(advice, {});
}

template <auto kRender>
std::string advisor_file_of_view(const ViewFileInput& input) {
  const bool in_chinese = input.options.at("language") == "cn";
  return kRender(in_language(input.report(), in_chinese), in_chinese);
}

AgentReply run_advisor(const Invocation& call, std::string_view part) {
  const bool in_chinese = wants_chinese(call);
  const Invocation as_page{{required_flag(call, "profiling_path")},
                           {{"format", "html"}, {"include-private", call.text("include-private")}},
                           call.console};
  const Report report =
      in_language(part_of_advice(advice_against(call.text("benchmark_profiling_path"), as_page), part), in_chinese);
  const RenderOptions screen{call.console.width, call.console.colour};
  call.console.out(in_chinese ? chinese_text(report, screen) : render_text(report, screen));
  const std::string name = "mstt_advisor_" + msprof_timestamp();
  return {.files = write_msprof_files(call, {{name + ".html", advisor_page(report, in_chinese)},
                                             {"log/" + name + ".xlsx", advisor_workbook(report, in_chinese)}}),
          .sheets = {problems_sheet(report, in_chinese)}};
}

}  // namespace

std::vector<Command> msprof_advisor_commands() {
  constexpr std::string_view kUnused = "Accepted; the profile itself tells";
  const std::vector<Option> options = {
      {"benchmark_profiling_path", OptionType::kText, "A run to compare with; also -bp"},
      {"cann_version", OptionType::kText, kUnused},
      {"torch_version", OptionType::kText, kUnused},
      {"profiling_type", OptionType::kText, kUnused},
      {"language", OptionType::kChoice, "Chinese or English; also -l. By default it follows the locale", {"cn", "en"}},
      private_option()};
  const auto command = [&](std::string_view name, std::string_view description) {
    return msprof_command(
        name, description, "-d run/ -o out/", options,
        [part = name.substr(name.rfind(' ') + 1)](const Invocation& call) { return run_advisor(call, part); });
  };
  std::vector<Command> commands = {
      command("msprof-analyze advisor all", "All advice, in the files of msprof-analyze advisor"),
      command("msprof-analyze advisor computation", "The same for kernels alone"),
      command("msprof-analyze advisor schedule", "The same for the host alone")};
  const Option language{"language", OptionType::kChoice, "English or Chinese", {"en", "cn"}, "en"};
  commands.front().files = {{"advise",
                             "mstt_advisor.xlsx",
                             "Workbook of msprof-analyze advisor",
                             advisor_file_of_view<advisor_workbook>,
                             {language}},
                            {"advise",
                             "mstt_advisor.html",
                             "Page of msprof-analyze advisor",
                             advisor_file_of_view<advisor_page>,
                             {language}}};
  return commands;
}

}  // namespace opscope
