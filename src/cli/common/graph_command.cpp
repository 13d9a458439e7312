#include "cli/common/graph_command.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/common/private_details.h"
#include "cli/common/session.h"
#include "cli/common/shared_options.h"
#include "io/process.h"
#include "render/graph_dot.h"
#include "views/common/visit.h"

namespace opscope {
namespace {

std::string svg_of(std::string dot) {
  if (!find_program("dot")) throw Error("an SVG needs Graphviz's program dot; install graphviz, or give -o FILE.dot");
  ProgramResult result = run_program({.arguments = {"dot", "-Tsvg"}, .input = std::move(dot)});
  if (!result.succeeded()) throw Error("dot ended with " + result.failure());
  return std::move(result.output);
}

std::string dot_of_view(const ViewFileInput& input) {
  const CostedGraph costed = graph_of_run(input.request);
  return render_dot(costed.graph(), costed.shares, "graph");
}

}  // namespace

std::string requested_format(const Invocation& call) {
  const std::string extension = lower(std::filesystem::path(call.text("output")).extension().string());
  return call.text("format").empty() && !extension.empty() ? extension.substr(1) : call.text("format");
}

int write_graph(const Invocation& call, const std::function<std::string(const CostedGraph&)>& render) {
  const std::string path = call.text("output");
  refuse_to_overwrite(path, call.operands);
  const Run run = open_input(call, call.operands, nullptr);
  Visits visits;
  const CostedGraph costed =
      graph_of_run({.runs = {&run}, .selection = selection_of(call), .options = call.options, .visits = &visits});
  if (!costed.owner) throw FileError(run.path, "it holds no graph");
  const std::string bytes = render(costed);
  path.empty() || path == "-" ? call.console.out(bytes) : write_file(path, bytes);
  print_warnings(visits.warnings(), call.console);
  return kExitDone;
}

void add_picture_formats(Command& command) {
  std::vector<std::string_view>& formats = std::ranges::find(command.options, "format", &Option::name)->choices;
  formats.insert(formats.end(), {"svg", "dot"});
  command.files.insert(command.files.end(), {{"graph", "graph.svg", "Picture (SVG)",
                                              [](const ViewFileInput& input) { return svg_of(dot_of_view(input)); }},
                                             {"graph", "graph.dot", "Graphviz source", dot_of_view}});
  command.run = [as_view = command.run](const Invocation& call) {
    const std::string format = requested_format(call);
    if (format != "svg" && format != "dot") return as_view(call);
    return write_graph(call, [&](const CostedGraph& costed) {
      const std::string name(redactor_for(call, call.operands).text(costed.owner->file));
      const std::string dot = render_dot(costed.graph(), costed.shares, std::filesystem::path(name).stem().string());
      return format == "svg" ? svg_of(dot) : dot;
    });
  };
}

}  // namespace opscope
