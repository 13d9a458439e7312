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
  const bool labelled = std::ranges::any_of(capture.tasks, [](const Task& task) { return task.step != kUnknown; });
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
