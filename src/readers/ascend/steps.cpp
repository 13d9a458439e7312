#include "readers/ascend/steps.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "io/csv.h"
#include "readers/ascend/files.h"
#include "readers/common/repair_problems.h"

namespace opscope::ascend {
namespace {

enum StepColumn : size_t { kStep, kDevice, kCompute, kComm, kExposed, kFree, kBubble, kPreparing, kType, kIndex };

// A table's headings differ from these only in letter case and punctuation.
constexpr std::array<std::string_view, 10> kStepColumns = {
    "step", "deviceId", "computing", "communication", "communication_not_overlapped",
    "free", "bubble",   "preparing", "type",          "index"};

// `scaled(column, scale)` reads a cell. Returns false for a row that lacks a figure.
template <typename Scaled>
bool deliver_step(std::string_view type, Scaled scaled, const StepSink& sink) {
  if (!type.empty() && lower(type) != "rank") return true;  // A pipeline stage's row repeats its ranks'.
  const auto time = [&](StepColumn column) -> std::optional<Nanos> {
    const std::optional<Nanos> figure = scaled(column, 3);
    return figure >= -kLongestDuration && figure <= kLongestDuration ? figure : std::nullopt;
  };
  const std::optional<Nanos> compute = time(kCompute), comm = time(kComm), exposed = time(kExposed), idle = time(kFree);
  if (!compute || !comm || !exposed || !idle || *compute + *exposed + *idle < 0) return false;
  sink(scaled(kIndex, 0),
       {scaled(kStep, 0), scaled(kDevice, 0), *compute, *comm, *exposed, *idle, time(kBubble), time(kPreparing)});
  return true;
}

// The table has lengths but no times. Each step is laid out after the one before and around its own collectives.
void add_reported_steps(const std::map<int64_t, Interval>& collectives, Capture& capture) {
  std::map<int64_t, Nanos> lengths;
  for (const ReportedStep& row : capture.profile.reported_steps) {
    if (!row.step) continue;
    lengths[*row.step] = std::max(lengths[*row.step], row.compute + row.exposed_comm + row.idle);
  }
  std::optional<Nanos> previous_end;
  for (const auto& [number, length] : lengths) {
    Nanos start = previous_end.value_or(0);
    if (const auto own = collectives.find(number); own != collectives.end()) {
      start = std::min(own->second.start, std::max(previous_end.value_or(-kLatestTime), own->second.end - length));
    }
    if (!checked_time(start)) return;
    capture.builder.add_step(number, {start, start + length});
    previous_end = start + length;
  }
}

// The step table gives each step's length from its first kernel to its last, so it cuts a list of kernels into steps.
// Nothing is labelled unless every length is met.
void label_by_reported_steps(Capture& capture) {
  constexpr Nanos kRounding = 2000;
  std::vector<Task*> tasks;
  for (Task& task : capture.tasks) {
    if (task.kind == SpanKind::kCompute || task.kind == SpanKind::kCommunication) tasks.push_back(&task);
  }
  std::ranges::stable_sort(tasks, {}, &Task::start);
  std::vector<ReportedStep> rows = capture.profile.reported_steps;
  std::ranges::stable_sort(rows, {}, &ReportedStep::step);
  std::vector<int64_t> labels;
  for (const ReportedStep& row : rows) {
    if (!row.step || labels.size() == tasks.size()) return;
    const Nanos length = row.compute + row.exposed_comm + row.idle, start = tasks[labels.size()]->start;
    Nanos end = start;
    while (labels.size() < tasks.size() && tasks[labels.size()]->end() <= start + length + kRounding) {
      end = std::max(end, tasks[labels.size()]->end());
      labels.push_back(*row.step);
    }
    if (100 * (start + length - end) > length) return;
  }
  for (size_t index = 0; index < tasks.size() && labels.size() == tasks.size(); ++index)
    tasks[index]->step = labels[index];
}

}  // namespace

void read_step_table(const InputFile& file, Progress* progress, WarningLog& warnings, const StepSink& sink) {
  CsvRows rows(file, is_known_table, warnings, progress);
  for (const std::string_view heading : {"Computing", "Communication", "Free"}) rows.required_column(heading);
  std::array<CsvRows::Column, kStepColumns.size()> columns;
  std::ranges::transform(kStepColumns, columns.begin(), [&](std::string_view name) { return rows.column(name); });
  const auto scaled = [&](StepColumn column, int scale) { return rows.scaled(columns[column], scale); };
  while (rows.next()) {
    // A word where a number belongs marks a row of totals that someone added.
    const auto is_word = [&](StepColumn column) { return !rows.text(columns[column]).empty() && !scaled(column, 0); };
    if (is_word(kStep) || is_word(kDevice) || !deliver_step(rows.text(columns[kType]), scaled, sink)) rows.reject();
  }
}

void read_step_table(const SqliteFile& database, std::string_view table, WarningLog& warnings, const StepSink& sink) {
  SqliteRows rows = database.rows(table, {kStepColumns.begin(), kStepColumns.end()});
  const auto scaled = [&](StepColumn column, int scale) { return rows.scaled(column, scale); };
  while (rows.next()) {
    if (!deliver_step(rows.text(kType), scaled, sink)) warnings.report(kBadRecord);
  }
}

void add_device_steps(Capture& capture) {
  if (capture.has_host_steps) return;
  for (const auto& [number, window] : capture.iterations) capture.builder.add_step(number, window);
  if (!capture.iterations.empty()) return;

  std::map<int64_t, Interval> collectives;
  const std::vector<ReportedStep>& reported = capture.profile.reported_steps;
  const auto is_labelled = [](const Task& task) { return task.step != kUnknown; };
  if (reported.size() > 1 && !capture.profile.lacks_kernels && std::ranges::none_of(capture.tasks, is_labelled))
    label_by_reported_steps(capture);
  const bool labelled = std::ranges::any_of(capture.tasks, is_labelled);
  // Some kernel tables have no column of steps, but the step table may show that there was just one.
  const int64_t only_step = !labelled && reported.size() == 1 ? reported.front().step.value_or(kUnknown) : kUnknown;
  for (const Task& task : capture.tasks) {
    const int64_t step = labelled ? task.step : only_step;
    if (step == kUnknown || !is_device_work(task.kind)) continue;
    const Interval time{task.start, task.end()};
    if (capture.profile.lacks_kernels) {
      // The time from a step's first collective to its last is not its length.
      Interval& window = collectives.try_emplace(step, time).first->second;
      window = hull(window, time);
    } else {
      capture.builder.add_step(step, time);
    }
  }
  if (capture.profile.lacks_kernels) add_reported_steps(collectives, capture);
}

}  // namespace opscope::ascend
