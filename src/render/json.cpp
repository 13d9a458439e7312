#include "render/json.h"

#include "render/render.h"

namespace opscope {
namespace {

constexpr int kJsonSchema = 1;

void write_table(JsonWriter& out, const Table& table) {
  out.begin_object().key("columns").begin_array();
  for (const Column& column : table.columns) {
    out.begin_object().key("name").text(column.name).key("unit").text(unit_name(column.unit)).end_object();
  }
  out.end_array().key("rows").begin_array();
  for (const Row& row : table.rows) {
    out.new_line().begin_object();
    for (size_t index = 0; index < row.size(); ++index) {
      write_json(out.key(table.columns[index].name), row[index], table.columns[index].unit);
    }
    out.end_object();
  }
  out.end_array().end_object();
}

}  // namespace

void write_json(JsonWriter& out, const Value& value, Unit unit) {
  if (value.integer()) {
    unit == Unit::kBoolean ? out.boolean(*value.integer() != 0) : out.integer(*value.integer());
  } else if (value.real()) {
    out.number(*value.real());
  } else if (value.text()) {
    out.text(*value.text());
  } else if (value.list()) {
    out.begin_array();
    for (const Value& item : *value.list()) write_json(out, item, unit);
    out.end_array();
  } else {
    out.null();
  }
}

void write_members(JsonWriter& out, const Finding& finding) {
  out.key("rule").text(finding.rule).key("title").text(finding.title).key("advice").text(finding.advice);
  write_json(out.key("rank"), finding.rank);
  write_json(out.key("saving_ns"), finding.saving);
  if (finding.at_most) out.key("at_most_ns").integer(*finding.at_most);
  out.key("saving_is_bound").boolean(finding.saving_is_bound).key("minor").boolean(finding.is_minor);
  out.key("evidence").begin_object();
  for (const auto& [name, value] : finding.evidence) write_json(out.key(name), value);
  out.end_object();
}

void write_json(JsonWriter& out, const Finding& finding) {
  write_members(out.begin_object(), finding);
  out.end_object();
}

void write_json(JsonWriter& out, const Warning& warning) {
  out.begin_object().key("code").text(warning.code).key("file").text(warning.file);
  out.key("count").integer(warning.count).key("message").text(warning.message);
  write_json(out.key("offset"), warning.offset);
  out.end_object();
}

std::string render_json(const Report& report, const RenderOptions& /*options*/) {
  std::string text;
  JsonWriter out(text);
  out.begin_object().key("schema").integer(kJsonSchema).key("tables").begin_object();
  for (const Table& table : report.tables) write_table(out.new_line().key(table.name), table);
  out.end_object().new_line().key("findings").begin_array();
  for (const Finding& finding : report.findings) write_json(out.new_line(), finding);
  out.end_array().new_line().key("warnings").begin_array();
  for (const Warning& warning : report.warnings) write_json(out.new_line(), warning);
  out.end_array();
  if (!report.selection.empty()) out.new_line().key("selection").text(report.selection);
  out.end_object();
  return text + '\n';
}

}  // namespace opscope
