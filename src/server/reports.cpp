#include "server/reports.h"

#include "render/json.h"

namespace opscope {

std::shared_ptr<const Report> kept_report(const Call& call, const View& view,
                                          const std::vector<std::shared_ptr<ServedRun>>& runs, Request request) {
  request.settings = call.workbench.settings();
  const Selection& selection = request.selection;
  std::string key;
  JsonWriter out(key);
  out.text(view.name).text(selection.step_marker);
  write_json(out, Value::List(selection.ranks.begin(), selection.ranks.end()));
  write_json(out, Value::List(selection.steps.begin(), selection.steps.end()));
  write_json(out, selection.range ? Value::List{selection.range->start, selection.range->end} : Value::List());
  for (const auto& [rank, shift] : selection.range_shifts) write_json(out, Value::List{rank, shift});
  for (const auto& [name, value] : request.options) out.key(name).text(value);
  for (const std::shared_ptr<ServedRun>& served : runs) out.integer(served->serial());
  return runs.front()->reports.get(key, [&] {
    std::map<const ServedRun*, Run> wanted;  // A run that is named twice stays one run.
    for (const std::shared_ptr<ServedRun>& served : runs)
      request.runs.push_back(&wanted.try_emplace(served.get(), call.while_wanted(*served)).first->second);
    return std::make_shared<Report>(run_view(view, request));
  });
}

Redactor redactor_for(const Call& call) {
  Redactor redactor(call.choice("include-private", {"false", "true"}) == 1);
  std::vector<std::shared_ptr<ServedRun>> runs = {call.served};
  for (const std::string& id : call.list("with")) runs.push_back(call.workbench.find(id));
  for (const std::shared_ptr<ServedRun>& served : runs) {
    redactor.add_path(served->label().path, served->label().name);
    for (const std::string& part : served->label().parts) redactor.add_path(part);
    redactor.add_run(served->run(), call.selection());
  }
  return redactor;
}

}  // namespace opscope
