#include "cli/sql_command.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "cli/common/private_details.h"
#include "cli/common/progress_bar.h"
#include "cli/common/session.h"
#include "cli/common/shared_options.h"
#include "load/open_run.h"
#include "sql/sql.h"

namespace opscope {
namespace {

double positive_limit(const Invocation& invocation, std::string_view option) {
  constexpr double kLargest = 1e12;
  const double limit = parse_double(invocation.text(option)).value_or(0);
  if (limit <= 0) throw Error(fmt::format("--{} takes a number above 0", option));
  return std::min(limit, kLargest);
}

Report schema_report(const SqlSource& source) {
  Table tables{.name = "tables",
               .title = "Tables",
               .columns = {{"name", Unit::kText, "Table"}, {"description", Unit::kText, "Holds"}},
               .note = "--table columns lists their columns, and --table examples some queries.",
               .text_rows = SIZE_MAX};
  Table columns{.name = "columns",
                .title = "Columns",
                .columns = {{"table", Unit::kText, "Table"},
                            {"name", Unit::kText, "Column"},
                            {"unit", Unit::kText, "Unit"},
                            {"meaning", Unit::kText, "Meaning"}},
                .text_rows = 0};
  Table examples{.name = "examples",
                 .title = "Examples",
                 .columns = {{"title", Unit::kText, "Example"}, {"query", Unit::kText, "Query"}},
                 .text_rows = 0};
  const SqlSchema schema = sql_schema(source);
  for (const SqlTable& table : schema.tables) {
    tables.add_row({table.name, table.description});
    for (const Column& column : table.columns)
      columns.add_row({table.name, column.name, unit_name(column.unit), text_or_null(column.label)});
  }
  for (const SqlExample& example : schema.examples) {
    std::vector<std::string> lines;
    for (const std::string_view line : split(example.query, '\n')) lines.emplace_back(trim(line));
    examples.add_row({example.title, join(lines, " ")});
  }
  return {.title = "SQL tables of " + source.run->path, .tables = {tables, columns, examples}};
}

Report answer_query(const Invocation& invocation) {
  constexpr int kMebibyteBits = 20;
  const SqlLimits limits{.seconds = positive_limit(invocation, "time-limit"),
                         .rows = static_cast<size_t>(positive_limit(invocation, "row-limit")),
                         .memory_bytes = static_cast<size_t>(positive_limit(invocation, "memory-limit"))
                                         << kMebibyteBits,
                         .is_cancelled = [session = invocation.console.session] {
                           return session != nullptr && session->progress.cancelled;
                         }};
  const Selection selection = selection_of(invocation);
  std::vector<std::string> paths = invocation.operands;
  const bool has_query = paths.size() > 1;
  if (has_query) paths.pop_back();
  const std::string other = invocation.text("other");
  ProgressBar bar(invocation.console);
  const Run run = open_input(invocation, paths, &bar.progress(), kRereadCacheBytes, 0, other.empty() ? 1 : 2);
  const std::optional<Run> second =
      other.empty() ? std::nullopt
                    : std::optional(open_input(invocation, {other}, &bar.progress(), kRereadCacheBytes, 1, 2));
  const SqlSource source{
      .run = &run, .selection = selection, .settings = invocation.settings, .other = second ? &*second : nullptr};
  std::vector<const Run*> runs = {&run};
  if (second) runs.push_back(&*second);
  if (second) paths.push_back(other);
  return ready_for_output(has_query ? run_sql(source, invocation.operands.back(), limits) : schema_report(source),
                          {paths, invocation.options, invocation.console}, runs);
}

}  // namespace

Command sql_command() {
  Command command{.name = "sql",
                  .description = "Query spans, allocations and every view's tables; without a query, list the tables",
                  .operands = "PATH [QUERY]",
                  .options = {{"other", OptionType::kText, "A second run, whose tables have the prefix other_"},
                              {"time-limit", OptionType::kNumber, "Stop the query after this many seconds", {}, "60"},
                              {"memory-limit", OptionType::kInteger, "Stop the query at this many MiB", {}, "4096"},
                              {"row-limit", OptionType::kInteger, "Refuse a result of more rows", {}, "10000000"}}};
  for (const std::vector<Option>& shared : {output_options(), input_options()}) {
    command.options.insert(command.options.end(), shared.begin(), shared.end());
  }
  command.options.push_back(private_option());
  command.run = [](const Invocation& invocation) {
    const ReportOutput output(invocation);
    output.write(answer_query(invocation));
    return kExitDone;
  };
  return command;
}

}  // namespace opscope
