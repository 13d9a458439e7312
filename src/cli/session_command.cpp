#include "cli/session_command.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <iostream>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/column_encoding.h"
#include "cli/common/progress_bar.h"
#include "cli/common/session.h"
#include "cli/common/shared_options.h"
#include "io/json.h"
#include "render/json.h"
#include "render/render.h"
#include "sql/run_tables.h"
#include "views/list/views.h"

namespace opscope {
namespace {

std::atomic<bool>* cancelled_on_signal = nullptr;

void send_frame(const Console& console, char kind, std::string_view bytes) {
  static std::mutex sending;  // Progress is drawn by another thread.
  const std::lock_guard lock(sending);
  const uint64_t size = bytes.size();
  std::string head(1 + sizeof size, kind);
  std::memcpy(&head[1], &size, sizeof size);
  console.out(head);
  console.out(bytes);
}

void send_table(const Console& console, const sql::Relation& relation) {
  std::string head;
  JsonWriter out(head);
  out.begin_object().key("name").text(relation.name).key("columns").begin_array();
  for (const Column& column : relation.columns)
    out.begin_object().key("name").text(column.name).key("unit").text(unit_name(column.unit)).end_object();
  out.end_array().end_object();
  send_frame(console, 't', head);
  for (const sql::PartKey key : relation.parts) {
    const std::shared_ptr<const sql::Part> part = relation.open(key);
    if (!part) continue;
    encode_columns(relation, *part, [&](const EncodedColumn& column) {
      send_frame(console, 'i', column.items);
      send_frame(console, 'n', column.nulls);
      send_frame(console, 'v', column.values);
    });
  }
}

void send_report(const Console& console, const Report& report) {
  for (const Table& table : report.tables)
    send_table(console, sql::view_relation(table.name, {std::shared_ptr<void>(), &table}));
  std::string rest;
  JsonWriter out(rest);
  out.begin_object().key("text").text(render_text(report, {})).key("findings").begin_array();
  for (const Finding& finding : report.findings) write_json(out, finding);
  out.end_array().key("finding_texts").begin_array();
  for (Finding finding : report.findings) {
    finding.is_minor = false;
    const std::string text = render_text({.findings = {finding}}, {});
    out.text(trim(std::string_view(text).substr(text.find("▸"))));
  }
  out.end_array().key("warnings").begin_array();
  for (const Warning& warning : report.warnings) write_json(out, warning);
  out.end_array().end_object();
  send_frame(console, 'r', rest);
}

// A whole table needs no query, so its columns are read in place.
Command table_command(const Console& pipe) {
  Command command{
      .name = "table", .operands = "PATH NAME", .fewest_operands = 2, .most_operands = 2, .options = input_options()};
  command.run = [&pipe](const Invocation& invocation) {
    ProgressBar bar(invocation.console);
    const Run run = open_input(invocation, {invocation.operands.front()}, &bar.progress());
    sql::Budget budget({.seconds = 1e9, .memory_bytes = INT64_MAX / 2});
    sql::RunTables tables({.run = &run, .selection = selection_of(invocation), .settings = invocation.settings},
                          budget);
    sql::Relation relation = tables.relation(lower(invocation.operands.back()));
    relation.name = "result";
    send_table(pipe, relation);
    send_report(pipe, {.warnings = tables.warnings()});
    return kExitDone;
  };
  return command;
}

// For the methods of the Python package.
std::string views_as_json() {
  std::string text;
  JsonWriter out(text);
  out.begin_array();
  for (const View& view : all_views()) {
    out.begin_object().key("name").text(view.name).key("description").text(view.description);
    out.key("takes_runs").boolean(view.inputs.size() > 1).key("options").begin_array();
    for (const Option& option : view.options) {
      out.begin_object()
          .key("name")
          .text(option.name)
          .key("help")
          .text(option.help)
          .key("repeats")
          .boolean(option.repeats);
      out.key("type").text(std::array{"bool", "int", "float", "str", "str"}.at(static_cast<size_t>(option.type)));
      out.key("choices").begin_array();
      if (option.type == OptionType::kChoice) {
        for (const std::string_view choice : option.choices) out.text(choice);
      }
      out.end_array().end_object();
    }
    out.end_array().end_object();
  }
  out.end_array();
  return text;
}

// Whatever the process is doing, it must not outlive the program that started it.
void end_with_input() {
  std::thread([] {
    pollfd input{STDIN_FILENO, 0, 0};
    while (poll(&input, 1, -1) <= 0) {
    }
    std::_Exit(kExitDone);
  }).detach();
}

int serve_session(const Invocation& invocation) {
  const Console& pipe = invocation.console;
  if (invocation.flag("views")) {
    pipe.out(views_as_json());
    return kExitDone;
  }
  static Session session;
  session.take_report = [&](const Report& report) { send_report(pipe, report); };
  cancelled_on_signal = &session.progress.cancelled;
  std::signal(SIGINT, [](int) { *cancelled_on_signal = true; });
  end_with_input();
  fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1 << 20);  // Large tables then pass in fewer turns.

  const Console console{.out = [&](std::string_view bytes) { send_frame(pipe, 'o', bytes); },
                        .err = [&](std::string_view bytes) { send_frame(pipe, 'e', bytes); },
                        .err_is_terminal = invocation.flag("progress"),
                        .session = &session};
  const Command table = table_command(pipe);
  for (std::string line; std::getline(std::cin, line);) {
    std::vector<std::string> arguments;
    const Json request = Json::parse(line).value_or(Json());
    for (const Json& item : request.items) arguments.push_back(item.text);
    session.progress.cancelled = false;
    send_frame(pipe, 'x', std::to_string(run_cli(std::move(arguments), console, nullptr, &table)));
  }
  std::_Exit(kExitDone);
}

}  // namespace

Command session_command() {
  return {.name = "session",
          .description = "Hold runs and answer questions about them, for the Python package",
          .fewest_operands = 0,
          .most_operands = 0,
          .options = {{"progress", OptionType::kFlag, "Send the progress of long loads"},
                      {"views", OptionType::kFlag, "Only list the views and their options, as JSON"}},
          .run = serve_session,
          .examples = {"--views"}};
}

}  // namespace opscope
