#include "fuzz/exercise.h"

#include "base/error.h"
#include "export/run_report.h"
#include "export/trace.h"
#include "fuzz/bundle.h"
#include "load/open_run.h"
#include "remote/copy_record.h"
#include "render/render.h"
#include "views/list/views.h"

namespace opscope::test {
namespace {

void unless_refused(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error&) {
    return;
  }
}

void render_three_ways(const Report& report) {
  for (const auto render : {render_text, render_json, render_html}) render(report, {});
}

}  // namespace

void exercise(std::string_view bundle, const std::string& folder, bool to_the_end) {
  write_bundle(bundle, folder);
  unless_refused([&] { read_copy_records(folder); });
  unless_refused([&] {
    const Run run = open_run({folder}, {.read = {.piece_bytes = 1024}});
    for (const auto* entries : {&run.entries, &run.models}) {
      for (const RunEntry& entry : *entries) unless_refused([&] { entry.load(); });
    }
    if (!to_the_end) return;
    for (const Report& report : reports_of_run(request_for_all_views(run, {}, {}))) render_three_ways(report);
    for (const View& view : all_views()) {
      if (view.inputs.size() == 2) unless_refused([&] { render_three_ways(run_view(view, {.runs = {&run, &run}})); });
    }
    export_trace(run, {}, "/dev/null");
  });
}

}  // namespace opscope::test
