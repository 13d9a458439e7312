#include "compat/msprof_analyze/agent_reply.h"

#include <filesystem>
#include <map>

#include "base/error.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace opscope {
namespace {

void write_agent_texts(JsonWriter& out, const std::vector<std::string>& texts) {
  out.begin_array();
  for (const std::string& text : texts) out.text(text);
  out.end_array();
}

void write_agent_sheet(JsonWriter& out, const Table& sheet) {
  out.key(sheet.name).begin_object().key("headers").begin_array();
  for (const Column& column : sheet.columns) out.text(column.name);
  out.end_array().key("data").begin_array();
  for (const Row& row : sheet.rows) {
    out.begin_array();
    for (const Value& cell : row) {
      if (cell.number()) {
        out.number(*cell.number());
      } else {
        out.text(exact_text(cell));
      }
    }
    out.end_array();
  }
  out.end_array().end_object();
}

// Files go by their kind: "db_path", "csv_path". One is a text, and several are a list.
void write_agent_message(JsonWriter& out, const AgentReply& reply) {
  std::map<std::string, std::vector<std::string>> by_kind;
  for (const std::string& file : reply.files)
    by_kind[file.substr(file.rfind('.') + 1) + "_path"].push_back(std::filesystem::absolute(file));
  for (const auto& [kind, files] : by_kind) {
    out.key(kind);
    files.size() == 1 ? void(out.text(files.front())) : write_agent_texts(out, files);
  }
  if (by_kind.contains("db_path")) write_agent_texts(out.key("tables"), reply.database_tables);
  for (const Table& sheet : reply.sheets) write_agent_sheet(out, sheet);
}

}  // namespace

int answer_agent(const Invocation& call, const std::function<AgentReply(const Invocation&)>& run) {
  std::vector<std::string> warnings;
  const Console quiet{.out = [](std::string_view) {},
                      .err = [&](std::string_view line) { warnings.emplace_back(trim(line)); }};
  std::optional<std::string> failure;
  AgentReply reply;
  try {
    reply = run({call.operands, call.options, quiet, call.team, call.settings});
  } catch (const Error& error) {
    failure = error.what();
  }
  std::string text;
  JsonWriter out(text);
  out.begin_object().key("status").text(failure ? "error" : "success").key("code").integer(failure ? 1 : 0);
  out.key("message").begin_object();
  failure ? void(out.key("err").text(*failure)) : write_agent_message(out, reply);
  out.end_object().key("suggestion").text("");
  write_agent_texts(out.key("warnings"), warnings);
  out.end_object();
  call.console.out(text + '\n');
  if (!failure) return kExitDone;
  // The original ends with 1, except where its parser refuses a path.
  constexpr int kExitAgentError = 1;
  std::error_code counts_as_absent;
  return std::filesystem::exists(call.text("profiling_path"), counts_as_absent) ? kExitAgentError : kExitFailed;
}

}  // namespace opscope
