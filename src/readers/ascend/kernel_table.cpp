#include "readers/ascend/kernel_table.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/csv.h"
#include "readers/ascend/layout.h"
#include "readers/ascend/operands.h"
#include "readers/ascend/tasks.h"

namespace opscope::ascend {
namespace {

using Column = CsvRows::Column;

constexpr Problem kBadCounter{"table.bad_cell", "Counters that are not plain numbers, such as 81%, were read as null."};

constexpr std::array<std::pair<std::string_view, std::string_view KernelFacts::*>, 12> kFactColumns = {{
    {"Type|OP Type", &KernelFacts::type},
    {"Accelerator Core|Task Type", &KernelFacts::core},
    {"OP State", &KernelFacts::state},
    {"Block Dim|Block Num", &KernelFacts::blocks},
    {"Mix Block Dim|Mix Block Num", &KernelFacts::mix_blocks},
    {"HF32 Eligible", &KernelFacts::hf32},
    {"Input Shapes", &KernelFacts::input_shapes},
    {"Input Data Types", &KernelFacts::input_types},
    {"Input Formats", &KernelFacts::input_formats},
    {"Output Shapes", &KernelFacts::output_shapes},
    {"Output Data Types", &KernelFacts::output_types},
    {"Output Formats", &KernelFacts::output_formats},
}};

struct CounterColumn {
  size_t column = 0;
  size_t metric = 0;
  bool in_micros = false;
  bool of_cube = false;
};

// Counter sets come and go, so every column that is not known to be something else is taken for one.
bool is_counter(std::string_view heading) {
  static const CsvHeader kOthers({"Step Id", "Device_id", "Model ID", "Model Name", "Infer ID", "Task ID", "Stream ID",
                                  "Name", "Op Name", "Start Time(us)", "Task Start Time(us)", "Task Start Time",
                                  "Duration(us)", "Task Duration(us)", "Wait Time(us)", "Task Wait Time(us)",
                                  "Context ID", "Index", ""});
  const CsvHeader own({heading});
  return !kOthers.has(heading_key(heading)) && !heading_key(heading).starts_with("unnamed") &&
         std::ranges::none_of(kFactColumns, [&](const auto& fact) { return own.has(fact.first); });
}

std::vector<CounterColumn> counter_columns(const CsvHeader& header, Capture& capture) {
  std::vector<CounterColumn> counters;
  for (size_t column = 0; column < header.headings().size(); ++column) {
    std::string heading = lower(header.headings()[column]);
    for (const auto& [wide, narrow] : {std::pair("\uFF08", "("), std::pair("\uFF09", ")")}) {
      if (contains(heading, wide)) heading.replace(heading.find(wide), std::string_view(wide).size(), narrow);
    }
    if (!is_counter(heading)) continue;
    const size_t bracket = std::min(heading.find('('), heading.size());
    std::string name(trim(std::string_view(heading).substr(0, bracket)));
    std::ranges::replace(name, ' ', '_');
    const std::string unit = heading.substr(bracket);
    name += unit == "(us)" ? "_ns" : unit == "(%)" ? "_percent" : unit == "(gb/s)" ? "_gb_per_s" : "";
    if (!unit.empty() && unit != "(us)" && unit != "(%)" && unit != "(gb/s)") name += "_" + heading_key(unit);
    counters.push_back({column, capture.metric_column(name), unit == "(us)", is_cube_metric(name)});
  }
  return counters;
}

// Returns whether the cube did arithmetic, where the counters tell.
std::optional<bool> read_counters(CsvRows& rows, const std::vector<CounterColumn>& counters, Task& task,
                                  Capture& capture) {
  std::optional<bool> on_cube;
  for (const CounterColumn& counter : counters) {
    std::optional<double> value;
    if (!counter.in_micros) {
      value = rows.number(counter.column);
    } else if (const std::optional<Nanos> time = rows.scaled(counter.column, 3)) {
      value = static_cast<double>(*time);
    }
    const std::string_view text = rows.text(counter.column);
    if (!value && !text.empty() && is_digit(text.front())) capture.profile.warnings.report(kBadCounter);
    if (!value) continue;
    if (task.metrics == kNoMetrics) task.metrics = capture.metric_rows++;
    capture.set_metric(task.metrics, counter.metric, *value);
    if (counter.of_cube) on_cube = on_cube.value_or(false) || *value > 0;
  }
  return on_cube;
}

// Tables of 2023 have a fourth decimal. Halves go to the even nanosecond, so that sums do not drift upwards.
std::optional<Nanos> duration_in(CsvRows& rows, Column column) {
  const std::optional<Nanos> rounded = rows.scaled(column, 3);
  if (!rounded || *rounded % 2 == 0 || *rounded < 0 || *rounded > kLongestDuration) return rounded;
  return rows.scaled(column, 6) == *rounded * 1000 - 500 ? *rounded - 1 : *rounded;
}

// Nothing, and a warning, where the row has no usable time.
std::optional<Task> timed_task(CsvRows& rows, Column start, Column duration) {
  const std::optional<Interval> window = checked_window(rows.timestamp(start, 3), duration_in(rows, duration));
  if (window) return Task{window->start, window->length()};
  rows.reject();
  return std::nullopt;
}

StringId stream_of(CsvRows& rows, Column column, StringPool& strings) {
  const std::optional<int64_t> stream = rows.integer(column);
  return stream ? strings.intern(std::to_string(*stream)) : StringId::kEmpty;
}

}  // namespace

void read_kernel_table(const InputFile& file, Progress* progress, Capture& capture, std::vector<Task>& kernels) {
  CsvRows rows(file, is_known_table, capture.profile.warnings, progress);
  const Column name = rows.required_column("Name|Op Name"),
               start = rows.required_column("Start Time(us)|Task Start Time(us)|Task Start Time"),
               duration = rows.required_column("Duration(us)|Task Duration(us)"), step = rows.column("Step Id"),
               device = rows.column("Device_id"), stream = rows.column("Stream ID");
  std::array<Column, kFactColumns.size()> fact_columns;
  std::ranges::transform(kFactColumns, fact_columns.begin(), [&](const auto& fact) { return rows.column(fact.first); });
  const std::vector<CounterColumn> counters = counter_columns(rows.header(), capture);
  const int64_t device_of_file = device_in_path(file).value_or(kUnknown);

  while (rows.next()) {
    std::optional<Task> task = timed_task(rows, start, duration);
    if (!task) continue;
    KernelFacts facts{.on_cube = read_counters(rows, counters, *task, capture)};
    for (size_t fact = 0; fact < kFactColumns.size(); ++fact) {
      facts.*kFactColumns[fact].second = rows.text(fact_columns[fact]);
    }
    const std::string core = lower(facts.core);
    const bool collective = core == "hccl" || core == "communication" || rows.text(name).starts_with("hcom_");
    if (collective) facts = {.type = facts.type, .core = facts.core};
    task->kind = collective ? SpanKind::kCommunication : SpanKind::kCompute;
    task->name = capture.strings.intern(rows.text(name));
    task->stream = stream_of(rows, stream, capture.strings);
    task->device = rows.integer(device).value_or(device_of_file);
    task->step = rows.integer(step).value_or(kUnknown);
    task->details = kernel_details(facts, capture);
    kernels.push_back(*task);
  }
  capture.kernel_rows_are_rounded |= rows.has_cut_timestamps();
}

void read_task_table(const InputFile& file, Progress* progress, Capture& capture) {
  CsvRows rows(file, is_known_table, capture.profile.warnings, progress);
  const Column name = rows.column("kernel_name"), type = rows.column("kernel_type"),
               start = rows.column("task_start(us)"), duration = rows.required_column("task_time(us)"),
               device = rows.column("Device_id"), stream = rows.column("stream_id");
  while (rows.next()) {
    std::optional<Task> task = timed_task(rows, start, duration);
    if (!task) continue;
    task->name = capture.strings.intern(rows.text(name).empty() ? rows.text(type) : rows.text(name));
    task->kind = task_kind(rows.text(type), capture.strings[task->name]);
    task->stream = stream_of(rows, stream, capture.strings);
    task->device = rows.integer(device).value_or(kUnknown);
    capture.tasks.push_back(*task);
  }
}

}  // namespace opscope::ascend
