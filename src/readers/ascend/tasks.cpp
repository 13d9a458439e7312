#include "readers/ascend/tasks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/adaptive_sort.h"
#include "base/text.h"

namespace opscope::ascend {
namespace {

constexpr Problem kLostTasks{"ascend.launch_without_task",
                             "Kernels were launched that the device did not record, as happens at the start of a "
                             "capture. Calls and device times leave them out."};
constexpr Problem kImpossibleCounters{
    "ascend.impossible_counters",
    "Counters that outlast their kernel more than three times cannot be right. Those kernels keep their times, and all "
    "their counters were left out."};

// Older files round times through a double, which steps by 250 ns.
constexpr Nanos kJoinTolerance = 1000;
// Fifteen digits of microseconds since 1970 step by 10 µs.
constexpr Nanos kRoundedJoinTolerance = 11'000;

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

Task* nearest_task(const Task& row, std::vector<Task>& tasks, const std::vector<bool>& joined, bool is_rounded) {
  const Nanos tolerance = is_rounded ? kRoundedJoinTolerance : kJoinTolerance;
  const auto distance = [&](const Task& task) {
    const Nanos apart =
        is_rounded ? std::min(std::abs(task.duration - row.duration), tolerance) : std::abs(task.start - row.start);
    return apart + (task.name == row.name ? 0 : 4 * tolerance) + (task.kind == row.kind ? 0 : 2 * tolerance) +
           (task.stream == row.stream ? 0 : 1);
  };
  Task* best = nullptr;
  for (auto task = std::ranges::lower_bound(tasks, row.start - tolerance, {}, &Task::start);
       task != tasks.end() && task->start <= row.start + tolerance; ++task) {
    if (joined[task - tasks.begin()] || task->is_piece) continue;
    if (task->name != row.name && task->kind != row.kind) continue;
    if (row.device != kUnknown && task->device != kUnknown && row.device != task->device) continue;
    if (best == nullptr || distance(*task) < distance(*best)) best = &*task;
  }
  return best;
}

// The streams show the pieces of each collective again, and a task that wraps them all. Neither is work of its own.
void demote_parts_of_collectives(std::vector<Task>& tasks) {
  absl::flat_hash_set<int64_t> connections;
  absl::flat_hash_set<std::pair<Nanos, Nanos>> pieces;
  for (const Task& task : tasks) {
    if (task.kind == SpanKind::kCommunication && task.connection >= 0) connections.insert(task.connection);
    if (task.is_piece) pieces.emplace(task.start, task.duration);
  }
  for (Task& task : tasks) {
    if (task.kind != SpanKind::kMemory) continue;
    if (connections.contains(task.connection) || pieces.contains({task.start, task.duration})) {
      task.kind = SpanKind::kOther;
    }
  }
}

void report_lost_tasks(Capture& capture) {
  absl::flat_hash_set<int64_t> connections;
  for (const Task& task : capture.tasks) {
    if (task.connection >= 0) connections.insert(task.connection);
  }
  if (connections.empty()) return;
  const auto lost = [&](int64_t connection) { return !connections.contains(connection); };
  capture.profile.warnings.report(kLostTasks, {}, std::ranges::count_if(capture.kernel_launches, lost));
}

// Counters are cycles at a nominal clock, so sound ones reach twice the kernel's time.
bool outlasts_its_kernel(const MetricColumn& times, const Task& task) {
  constexpr double kMostRatio = 3, kSlack = 1000;
  return task.metrics < times.value.size() &&
         times.value[task.metrics] > kMostRatio * static_cast<double>(task.duration) + kSlack;
}

class DeviceTracks {
 public:
  explicit DeviceTracks(Capture& capture) : capture_(capture) {}

  TrackId of(const Task& task) {
    const bool is_collective = task.kind == SpanKind::kCommunication;
    const TrackKind kind = is_device_work(task.kind) ? TrackKind::kStream : TrackKind::kStreamMarkers;
    const StringId group = is_collective || task.is_piece ? task.group : StringId::kEmpty;
    const auto found = tracks_.try_emplace(std::tuple(task.device, is_collective ? StringId::kEmpty : task.stream,
                                                      group, kind == TrackKind::kStream, is_collective));
    if (!found.second) return found.first->second;

    StringPool& strings = capture_.strings;
    std::string thread(strings[task.stream]);
    if (is_collective) thread = group_label(group);
    if (task.is_piece) thread = fmt::format("{}, {}", group_label(group), thread);
    if (thread.empty()) thread = "Kernels";
    const StringId process = strings.intern(std::to_string(task.device)), id = strings.intern(thread);
    capture_.builder.name_process(process, strings.intern(fmt::format("NPU {}", task.device)));
    capture_.builder.name_thread(process, id, is_digit(thread.front()) ? strings.intern("Stream " + thread) : id);
    return found.first->second = capture_.builder.track(kind, process, id, task.device);
  }

 private:
  std::string group_label(StringId group) {
    if (group == StringId::kEmpty) return "HCCL";
    const std::string_view name = capture_.strings[group], role = capture_.strings[capture_.process_group(group).role];
    const std::string_view digits = name.substr(name.size() - std::min<size_t>(name.size(), 3));
    return role.empty() ? fmt::format("HCCL {}", digits) : fmt::format("HCCL {} ({})", digits, role);
  }

  Capture& capture_;
  absl::flat_hash_map<std::tuple<int64_t, StringId, StringId, bool, bool>, TrackId> tracks_;
};

}  // namespace

SpanKind task_kind(std::string_view type, std::string_view name) {
  if (name.starts_with("hcom_") || type == "COMMUNICATION" || type == "HCCL") return SpanKind::kOther;
  // In 2024 every type is "Other", and a task that is no kernel goes by its type's name.
  const bool untyped = type.empty() || type == "Other" || type == "N/A";
  const bool named_by_type = std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
  const std::string word = lower(untyped && named_by_type ? name : type);
  if (has_any(word, {"memcpy", "memset", "dma_sqe"})) return SpanKind::kMemory;
  if (has_any(word, {"event", "notify", "wait"})) return SpanKind::kSync;
  if (untyped) return named_by_type && contains(name, "_") ? SpanKind::kOther : SpanKind::kCompute;
  const bool kernel =
      has_any(word, {"ai_core", "ai_vector", "mix_ai", "ai_cpu", "ffts_plus", "dsa", "kernel_", "dvpp"});
  return kernel ? SpanKind::kCompute : SpanKind::kOther;
}

void join_kernel_rows(std::vector<Task> rows, Capture& capture) {
  if (rows.empty()) return;
  std::vector<Task>& tasks = capture.tasks;
  adaptive_sort(tasks.begin(), tasks.end(), [](const Task& a, const Task& b) { return a.start < b.start; });
  std::vector<bool> joined(tasks.size());
  std::vector<Task*> partners;
  partners.reserve(rows.size());
  Interval covered{rows.front().start, rows.front().end()};
  for (const Task& row : rows) {
    covered = hull(covered, {row.start, row.end()});
    partners.push_back(nearest_task(row, tasks, joined, capture.kernel_rows_are_rounded));
    if (partners.back() != nullptr) joined[partners.back() - tasks.data()] = true;
  }
  for (size_t index = 0; index < tasks.size(); ++index) {
    Task& task = tasks[index];
    if (!joined[index] && task.kind == SpanKind::kCompute && covered.contains(task.start)) task.kind = SpanKind::kOther;
  }
  std::vector<Task> alone;
  for (size_t index = 0; index < rows.size(); ++index) {
    Task& row = rows[index];
    Task* const task = partners[index];
    if (task == nullptr) {
      alone.push_back(row);
      continue;
    }
    if (capture.kernel_rows_are_rounded) row.start = task->start;
    if (row.device == kUnknown) row.device = task->device;
    if (row.kind == SpanKind::kCommunication) row.details = task->details;
    row.stream = task->stream;
    row.lane = task->lane;
    row.connection = task->connection;
    row.launch = task->launch;
    *task = row;
  }
  tasks.insert(tasks.end(), alone.begin(), alone.end());
}

void place_tasks(Capture& capture) {
  demote_parts_of_collectives(capture.tasks);
  report_lost_tasks(capture);
  DeviceTracks tracks(capture);
  Ties& ties = capture.builder.ties();
  for (Task& task : capture.tasks) {
    if (task.device == kUnknown) task.device = capture.device.value_or(0);
    const TrackId track = tracks.of(task);
    task.span = capture.builder.add_span({track, task.name, task.kind, task.start, task.duration, task.details});
    if (task.connection >= 0) ties.add(TieKind::kLaunch, TieEnd::kEffect, task.connection, task.span);
    if (task.launch == kUnknown) continue;
    ties.add(TieKind::kLaunch, TieEnd::kEffect, task.launch, TrackPoint{.track = track, .time = task.start});
    // The framework's call becomes the cause, so an arrow keeps the way from CANN's.
    if (task.connection >= 0) ties.add(TieKind::kFlow, TieEnd::kEffect, task.connection, task.span);
  }
}

void finish_metrics(Capture& capture) {
  std::vector<const MetricColumn*> times;
  for (const MetricColumn& column : capture.metrics) {
    if (capture.strings[column.name].ends_with("_time_ns")) times.push_back(&column);
  }
  std::vector<std::pair<SpanId, uint32_t>> rows;
  for (const Task& task : capture.tasks) {
    const SpanId span = capture.builder.final_span(task.span);
    if (task.metrics == kNoMetrics || span == kNoSpan) continue;
    if (std::ranges::any_of(times, [&](const MetricColumn* one) { return outlasts_its_kernel(*one, task); })) {
      capture.profile.warnings.report(kImpossibleCounters);
    } else {
      rows.emplace_back(span, task.metrics);
    }
  }
  std::ranges::sort(rows);
  Metrics& metrics = capture.profile.metrics;
  for (const auto& row : rows) metrics.span.push_back(row.first);
  for (MetricColumn& column : capture.metrics) {
    const std::vector<double> values = std::move(column.value);
    if (values.empty()) continue;
    std::vector<double>& ordered = metrics.columns.emplace_back(MetricColumn{column.name}).value;
    ordered.reserve(rows.size());
    for (const auto& row : rows) ordered.push_back(row.second < values.size() ? values[row.second] : NAN);
  }
}

}  // namespace opscope::ascend
