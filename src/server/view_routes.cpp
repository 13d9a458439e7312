#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/numbers.h"
#include "export/run_report.h"
#include "render/json.h"
#include "render/render.h"
#include "server/chart_rows.h"
#include "server/finding_evidence.h"
#include "server/reports.h"
#include "server/routes.h"
#include "server/tables.h"
#include "views/common/visit.h"
#include "views/list/views.h"

namespace opscope {
namespace {

struct ViewRequest {
  const View* view = nullptr;
  std::vector<std::shared_ptr<ServedRun>> runs;
  Request request;  // Without its runs.
};

ViewRequest view_asked_for(const Call& call, const std::string& name) {
  constexpr std::string_view kOptionPrefix = "opt.";
  ViewRequest asked{find_view(name), {call.served}, {.selection = call.selection()}};
  if (asked.view == nullptr) throw HttpError(404, fmt::format("There is no view '{}'", name));
  for (const auto& [key, value] : call.request.parameters) {
    if (key.starts_with(kOptionPrefix) && !value.empty())
      asked.request.options[key.substr(kOptionPrefix.size())] = value;
  }
  for (const std::string& id : call.list("with")) {
    if (asked.view->inputs.size() > 1) asked.runs.push_back(call.workbench.find(id));
  }
  for (const std::shared_ptr<ServedRun>& run : asked.runs) run->start_loading();
  return asked;
}

std::shared_ptr<const Report> report_asked_for(const Call& call) {
  const ViewRequest asked = view_asked_for(call, call.captures[1]);
  return kept_report(call, *asked.view, asked.runs, asked.request);
}

// The view that is on the screen, with its options and other runs, comes first and stands in for the plain one.
void put_shown_view_first(const Call& call, std::vector<Report>& reports) {
  const ViewRequest asked = view_asked_for(call, call.text("view"));
  if (asked.runs.size() == 1 && asked.request.options.empty()) return;
  Report shown = *kept_report(call, *asked.view, asked.runs, asked.request);
  if (asked.runs.size() > 1) shown.facts.insert(shown.facts.begin(), {"Runs", shown.title});
  shown.title = asked.view->title;
  std::erase_if(reports, [&](const Report& report) { return report.title == shown.title; });
  reports.insert(reports.begin(), std::move(shown));
}

void write_option(JsonWriter& out, const Option& option) {
  static constexpr std::array<std::string_view, 5> kTypes = {"flag", "integer", "number", "text", "choice"};
  out.begin_object().key("name").text(option.name).key("help").text(option.help);
  out.key("type").text(kTypes[static_cast<size_t>(option.type)]);
  write_json(out.key("choices"),
             option.choices.empty() ? Value() : Value::List(option.choices.begin(), option.choices.end()));
  write_json(out.key("default"), text_or_null(option.fallback));
  out.end_object();
}

void write_chart(JsonWriter& out, const Chart& chart) {
  static constexpr std::array<std::string_view, 5> kKinds = {"share", "bars", "stacked_bars", "lines", "scatter"};
  out.begin_object().key("kind").text(kKinds.at(static_cast<size_t>(chart.kind))).key("title").text(chart.title);
  out.key("table").text(chart.table).key("x").text(chart.x);
  write_json(out.key("y"), Value::List(chart.y.begin(), chart.y.end()));
  write_json(out.key("series"), text_or_null(chart.series));
  write_json(out.key("label"), text_or_null(chart.label));
  write_json(out.key("view"), text_or_null(chart.view));
  write_json(out.key("steps"), Value::List(chart.steps.begin(), chart.steps.end()));
  out.key("log_x").boolean(chart.log_x).key("log_y").boolean(chart.log_y).key("references").begin_array();
  for (const MarkReference& reference : chart.references) {
    write_json(out.begin_object().key("mark"), text_or_null(reference.mark));
    write_json(out.key("view"), text_or_null(reference.view));
    write_json(out.key("table"), text_or_null(reference.table));
    out.key("keys").begin_object();
    for (const auto& [own, other] : reference.keys) out.key(own).text(other);
    out.end_object().end_object();
  }
  out.end_array().end_object();
}

void write_finding(JsonWriter& out, const Finding& finding) {
  const FindingReferences& references = finding.references;
  write_members(out.begin_object(), finding);
  write_json(out.key("table"), text_or_null(references.table));
  write_evidence_rows(out, finding);
  write_json(out.key("what_if"), text_or_null(references.what_if));
  if (const std::optional<TimelinePlace>& moment = references.moment) {
    out.key("moment").begin_object().key("capture").integer(moment->capture);
    out.key("start").integer(moment->window.start).key("end").integer(moment->window.end);
    write_json(out.key("span"), text_or_null(moment->span));
    out.end_object();
  }
  out.end_object();
}

void write_table_head(JsonWriter& out, const Table& table) {
  out.begin_object().key("name").text(table.name).key("title").text(table.title);
  write_json(out.key("note"), text_or_null(table.note));
  out.key("total_rows").integer(std::ssize(table.rows)).key("columns").begin_array();
  for (const Column& column : table.columns) write_column(out, column);
  out.end_array().end_object();
}

}  // namespace

HttpResponse get_views(const Call& call) {
  return json_reply([&](JsonWriter& out) {
    out.key("views").begin_array();
    for (const View& view : all_views()) {
      out.begin_object().key("name").text(view.name).key("title").text(view.title);
      out.key("question").text(view.question);
      out.key("description").text(view.description).key("required_inputs").integer(view.required_inputs);
      write_json(out.key("inputs"), Value::List(view.inputs.begin(), view.inputs.end()));
      out.key("repeats_last_input").boolean(view.repeats_last_input).key("options").begin_array();
      for (const Option& option : view.options) write_option(out, option);
      out.end_array().key("files").begin_array();
      for (const ViewFile& file : call.workbench.view_files) {
        if (file.view != view.name) continue;
        out.begin_object().key("name").text(file.name).key("label").text(file.label).key("options").begin_array();
        for (const Option& option : file.options) write_option(out, option);
        out.end_array().end_object();
      }
      out.end_array().end_object();
    }
    out.end_array();
  });
}

HttpResponse get_view(const Call& call) {
  const std::shared_ptr<const Report> report = report_asked_for(call);
  if (!call.text("format").empty()) return download_reply(call, *report, call.captures[1]);
  return json_reply([&](JsonWriter& out) {
    out.key("title").text(report->title).key("facts").begin_array();
    for (const Fact& fact : report->facts) {
      out.begin_object().key("label").text(fact.label).key("text").text(fact.text).end_object();
    }
    out.end_array().key("findings").begin_array();
    for (const Finding& finding : report->findings) write_finding(out, finding);
    out.end_array().key("warnings").begin_array();
    for (const Warning& warning : report->warnings) write_json(out, warning);
    out.end_array().key("charts").begin_array();
    for (const Chart& chart : report->charts) write_chart(out, chart);
    out.end_array().key("tables").begin_array();
    for (const Table& table : report->tables) write_table_head(out, table);
    out.end_array();
  });
}

HttpResponse get_view_table(const Call& call) {
  return table_reply(call, [&] {
    const std::shared_ptr<const Report> report = report_asked_for(call);
    return std::shared_ptr<const Table>(report, &report->table(call.captures[2]));
  });
}

HttpResponse get_view_chart(const Call& call) {
  const std::shared_ptr<const Report> report = report_asked_for(call);
  const int64_t index = parse_integer(call.captures[2]).value_or(-1);
  if (index < 0 || index >= std::ssize(report->charts)) throw HttpError(404, "There is no such chart.");
  const Chart& chart = report->charts[index];
  const Table& table = report->table(chart.table);
  const AxisRange whole;
  const ChartRows part =
      chart_rows(chart, table, {call.number("from").value_or(whole.from), call.number("to").value_or(whole.to)});
  return json_reply([&](JsonWriter& out) {
    write_rows(out, table, part.columns, part.rows);
    out.key("total_rows").integer(part.total_rows).key("thinned").boolean(part.rows.size() < part.total_rows);
  });
}

HttpResponse get_view_file(const Call& call) {
  ViewRequest asked = view_asked_for(call, call.captures[1]);
  const std::vector<ViewFile>& files = call.workbench.view_files;
  const auto file = std::ranges::find_if(
      files, [&](const ViewFile& one) { return one.view == asked.view->name && one.name == call.captures[2]; });
  if (file == files.end()) throw HttpError(404, "The view has no such file.");
  std::map<std::string, std::string, std::less<>> options;
  for (const Option& option : file->options) {
    const std::string value = call.text(fmt::format("file.{}", option.name));
    if (!value.empty()) check_option(option, value);
    options.emplace(option.name, value.empty() ? option.fallback : value);
  }
  // This also checks the options and the number of runs.
  const std::shared_ptr<const Report> report = kept_report(call, *asked.view, asked.runs, asked.request);
  std::vector<Run> runs;
  runs.reserve(asked.runs.size());
  for (const std::shared_ptr<ServedRun>& run : asked.runs)
    asked.request.runs.push_back(&runs.emplace_back(call.while_wanted(*run)));
  Visits visits;
  asked.request.visits = &visits;
  Redactor redactor = redactor_for(call);
  return {.body = file->make({asked.request, [&] { return redactor.redacted(*report); },
                              [&](Value& value) { redactor.redact(value); }, std::move(options)}),
          .media_type = "application/octet-stream",
          .file_name = std::string(file->name)};
}

HttpResponse get_run_report(const Call& call) {
  const OutputFormat& format = *find_output_format(call.choice("format", {"html", "xlsx"}) == 0 ? "html" : "xlsx");
  const Run run = call.while_wanted(*call.served);
  std::vector<Report> reports = reports_of_run(request_for_all_views(run, call.selection(), call.workbench.settings()));
  if (!call.text("view").empty()) put_shown_view_first(call, reports);
  return {.body = render_run_report(run, std::move(reports), format.name, redactor_for(call)),
          .media_type = std::string(format.media_type),
          .file_name = fmt::format("report.{}", format.extension)};
}

}  // namespace opscope
