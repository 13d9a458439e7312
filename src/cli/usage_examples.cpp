#include "cli/usage_examples.h"

#include <fmt/core.h>

#include <array>

namespace opscope {
namespace {

constexpr auto kUsageExamples = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"summary", "trace.json.gz"},
    {"summary", "run/ --rank 0 --format json"},
    {"advise", "trace.json.gz"},
    {"advise", "run/ --set input.slow-loader.share=0.05 --silence kernel.tiny"},
    {"kernels", "run/ --top 50 -o kernels.xlsx"},
    {"ops", "trace.json.gz --by module"},
    {"sources", "trace.json.gz"},
    {"layers", "trace.json.gz"},
    {"serving", "examples/serving"},
    {"steps", "trace.json.gz --step-marker 'Optimizer.step'"},
    {"stages", "run/ --table device_steps"},
    {"idle", "run/ --table idle_gaps"},
    {"roofline", "trace.json.gz"},
    {"critical-path", "trace.json.gz"},
    {"whatif", "trace.json.gz --no-data-loading --speed-up 'conv=2'"},
    {"distributed", "run/"},
    {"cluster", "run/"},
    {"memory", "trace.json.gz"},
    {"hang", "dumps/"},
    {"compare", "before/ after/ --fail-if 'step_time>5%' --format md"},
    {"numerics", "fp32/ fp16/ --fail-if diverged"},
    {"perf", "ttnn-report/"},
    {"buffers", "ttnn-report/"},
    {"operation", "ttnn-report/"},
    {"noc", "ttnn-report/"},
    {"counters", "gpu-run/kernels.csv"},
    {"topology", "ttnn-report/"},
    {"npu", "qnn-run/"},
    {"graph", "qnn-run/ -o model.svg"},
    {"open", "before/ after/"},
    {"sql", "trace.json.gz 'SELECT name, sum(time_ns) FROM spans GROUP BY 1 ORDER BY 2 DESC LIMIT 5'"},
    {"report", "run/ -o report.html"},
    {"export", "run/ --rank 0 -o rank0.json"},
    {"fetch", "me@trainer:/data/runs --list"},
    {"capture qnn", "model.pte --inputs input_0.raw --dry-run"},
    {"completion", "bash"},
    {"manual", "-o opscope.1"},
});

}  // namespace

std::string usage_examples(const Command& command) {
  std::string lines;
  for (const auto& [name, arguments] : kUsageExamples) {
    if (name == command.name) lines += fmt::format("  opscope {} {}\n", name, arguments);
  }
  for (const std::string& arguments : command.examples)
    lines += fmt::format("  opscope {} {}\n", command.name, arguments);
  return lines;
}

}  // namespace opscope
