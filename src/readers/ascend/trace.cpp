#include "readers/ascend/trace.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "readers/ascend/host.h"
#include "readers/ascend/launch_flows.h"
#include "readers/ascend/layout.h"
#include "readers/ascend/operands.h"
#include "readers/ascend/ranges.h"
#include "readers/ascend/tasks.h"
#include "readers/ascend/trace_syntax.h"
#include "readers/chrome/dialect.h"

namespace opscope::ascend {
namespace {

using chrome::Event;

// Marks are numbered apart from CANN's calls.
std::optional<int64_t> mark_connection(std::optional<int64_t> mark) {
  return mark >= 0 ? std::optional(*mark | int64_t{1} << 60) : std::nullopt;
}

class AscendDialect : public chrome::Dialect {
 public:
  explicit AscendDialect(Capture& capture)
      : capture_(capture),
        strings_(capture.strings),
        builder_(capture.builder),
        counters_(strings_, builder_),
        first_task_(capture.tasks.size()) {}

  chrome::Syntax syntax() const override { return trace_syntax(); }

  void on_span(const Event& event) override {
    const std::string_view category = strings_[event.category];
    if (category == "cpu_op") return operator_span(event);
    if (category == "python_function") return void(add_frame(host_call(event), capture_));
    if (category == "enqueue" || category == "dequeue") {
      return void(add_host_span(host_call(event), SpanKind::kRuntime, capture_));
    }
    if (category == "GC") return void(add_host_span(host_call(event), SpanKind::kOther, capture_));
    if (const std::optional<StringId> domain = decoded(event).range_domain) {
      return void(add_range(host_call(event), strings_[*domain], mark_connection(event.hot(kConnection)), capture_));
    }
    const Process process = process_of(event.process);
    const bool lacks_name = process == Process::kCommunication && thread_name(event).empty();
    if (process == Process::kUnnamed || lacks_name) return waiting_.push_back(event);
    span_of(process, event);
  }

  void on_instant(const Event& event) override { aside(event, TrackKind::kAsync, SpanKind::kInstant, 0); }

  bool on_counter(const Event& event, std::string_view arguments) override { return counters_.read(event, arguments); }

  void on_flow(const Event& event) override {
    const std::string_view category = strings_[event.category];
    if (category == "async_npu" || (category == "HostToDevice" && !has_connections_)) return launch_flow(event);
    if (category == "MsTx" && event.phase == 'f') {
      const std::optional<int64_t> mark = mark_connection(trailing_number(strings_[event.name]));
      if (mark) marks_.emplace(std::pair(Origin(event.process, event.thread), event.time), *mark);
    }
    if (category != "fwdbwd" && category != "async_task_queue") return;
    const TieKind kind = category == "fwdbwd" ? TieKind::kBackward : TieKind::kFlow;
    chrome::add_by_rule({.flow = {{kind, capture_.host_track(event.thread), event.category}}}, event, builder_);
  }

  void finish(std::optional<int64_t> device_of_file) {
    for (const Event& event : waiting_) {
      const Process named = process_of(event.process);
      span_of(named != Process::kUnnamed ? named : process_by_content(strings_[event.name], strings_[event.arguments]),
              event);
    }
    const std::map<StringId, int64_t> devices = number_devices(device_of_file);
    arrivals_.sort();
    parallel_for_many(origins_.size(), [&](size_t index) {
      Task& task = capture_.tasks[first_task_ + index];
      const Origin origin = origins_[index];
      const auto device = devices.find(origin.first);
      if (device != devices.end()) task.device = device->second;
      task.launch = arrivals_.launch_of(origin.first, origin.second, task.start).value_or(task.launch);
      if (task.is_piece) task.lane = lane_of_plane(origin);
    });
    for (size_t index = 0; index < origins_.size() && !marks_.empty(); ++index) {
      adopt_mark(origins_[index], capture_.tasks[first_task_ + index]);
    }
  }

 private:
  using Origin = std::pair<StringId, StringId>;  // A process and a thread.

  struct Decoded {
    DetailsId details = kNoDetails;
    StringId category{};
    StringId task_type{};
    bool is_backward = false;
    bool is_piece = false;
    std::optional<StringId> range_domain;
  };

  // The device's side of a range looks like a kernel, but for the arrow that leads to it. Ranges may start together.
  void adopt_mark(Origin origin, Task& task) {
    const auto marks = marks_.equal_range({origin, task.start});
    for (auto mark = marks.first; mark != marks.second; ++mark) {
      const auto message = capture_.range_messages.find(mark->second);
      if (message == capture_.range_messages.end() || message->second != task.name) continue;
      task.kind = SpanKind::kOther;
      task.connection = mark->second;
      return void(marks_.erase(mark));
    }
  }

  Process process_of(StringId id) {
    Process& process = processes_[id];
    if (process == Process::kUnnamed) process = process_named(strings_[builder_.process_name(id)]);
    return process;
  }

  std::string_view thread_name(const Event& event) const {
    return strings_[builder_.thread_name(event.process, event.thread)];
  }

  Decoded decoded(const Event& event) {
    if (index_of(event.arguments) >= latest_decoded_.size()) latest_decoded_.resize(2 * strings_.size());
    Decoded& latest = latest_decoded_[index_of(event.arguments)];
    if (latest.details == kNoDetails || latest.category != event.category) latest = decode(event);
    return latest;
  }

  Decoded decode(const Event& event) {
    const auto found = decoded_.try_emplace(std::pair(event.category, event.arguments));
    if (!found.second) return found.first->second;
    const Json all = Json::parse(strings_[event.arguments]).value_or(Json());
    const std::string& types = all["Input type"].text;
    const StringId task_type = strings_.intern(all["Task Type"].text);
    const DetailsId details =
        builder_.add_details({.category = event.category != StringId::kEmpty ? event.category : task_type,
                              .arguments = event.arguments,
                              .input_shapes = strings_.intern(operator_shapes(all["Input Dims"].text, types)),
                              .input_types = strings_.intern(operator_types(types)),
                              .bytes = all["size(Byte)"].integer(),
                              .call_stack = strings_.intern(operator_stack(all["Call stack"].text))});
    return found.first->second = {
               details,
               event.category,
               task_type,
               all["Fwd thread id"].integer() > 0,
               !all["transport type"].is_null(),
               all["event_type"].is_null() ? std::nullopt : std::optional(strings_.intern(all["domain"].text))};
  }

  HostCall host_call(const Event& event) {
    return {event.thread, event.name, {event.time, event.time + event.duration}, decoded(event).details};
  }

  void operator_span(const Event& event) {
    const std::optional<int64_t> sequence = event.hot(kSequenceNumber);
    add_operator(host_call(event), sequence, sequence >= 0 && decoded(event).is_backward, capture_);
  }

  void span_of(Process process, const Event& event) {
    switch (process) {
      case Process::kFramework:
        return operator_span(event);
      case Process::kCann:
        has_connections_ |= event.hot(kConnection).has_value();
        return void(add_cann_call(host_call(event), event.hot(kConnection), capture_));
      case Process::kHardware:
        return event.category == StringId::kEmpty ? hardware_span(event) : step_trace_span(event);
      case Process::kSteps:
        return step_trace_span(event);
      case Process::kCommunication:
        return communication_span(event);
      case Process::kOverlap:
        return aside(event, TrackKind::kProfiler, SpanKind::kOther, event.duration);
      default:
        return aside(event, TrackKind::kAsync, SpanKind::kOther, event.duration);
    }
  }

  // For the timeline alone.
  void aside(const Event& event, TrackKind track, SpanKind kind, Nanos duration) {
    const auto found = asides_.try_emplace(std::pair(Origin(event.process, event.thread), track));
    if (found.second) {
      // Devices go by small numbers, as some processes of a trace do too.
      const StringId process = strings_.intern(std::string("pid ").append(strings_[event.process]));
      builder_.name_process(process, builder_.process_name(event.process));
      builder_.name_thread(process, event.thread, builder_.thread_name(event.process, event.thread));
      found.first->second = builder_.track(track, process, event.thread);
    }
    builder_.add_span({found.first->second, event.name, kind, event.time, duration, decoded(event).details});
  }

  void step_trace_span(const Event& event) {
    const std::string_view category = strings_[event.category];
    if (category == "Iteration Time") {
      if (const std::optional<int64_t> number = trailing_number(strings_[event.name])) {
        capture_.iterations.emplace_back(*number, Interval{event.time, event.time + event.duration});
      }
    }
    if (decoded(event).task_type != StringId::kEmpty) return hardware_span(event);
    aside(event, TrackKind::kAsync, SpanKind::kOther, event.duration);
  }

  Task& add_task(const Event& event, DetailsId details, SpanKind kind) {
    origins_.emplace_back(event.process, event.thread);
    return capture_.tasks.emplace_back(Task{.start = event.time,
                                            .duration = event.duration,
                                            .connection = event.hot(kConnection).value_or(kUnknown),
                                            .name = event.name,
                                            .stream = event.thread,
                                            .details = details,
                                            .kind = kind});
  }

  void hardware_span(const Event& event) {
    const Decoded arguments = decoded(event);
    const auto kind = task_kinds_.try_emplace(std::pair(arguments.task_type, event.name));
    if (kind.second) kind.first->second = task_kind(strings_[arguments.task_type], strings_[event.name]);
    Task& task = add_task(event, arguments.details, kind.first->second);
    if (const std::optional<int64_t> cycles = event.hot(kTotalCycles)) {
      task.metrics = capture_.metric_rows++;
      capture_.set_metric(task.metrics, capture_.metric_column("total_cycles"), static_cast<double>(*cycles));
    }
  }

  void communication_span(const Event& event) {
    const Decoded arguments = decoded(event);
    const std::string_view thread = thread_name(event);
    if (arguments.is_piece || thread.starts_with("Plane")) {
      const bool waits = strings_[event.name] == "Notify_Wait";
      Task& task = add_task(event, arguments.details, waits ? SpanKind::kSync : SpanKind::kOther);
      task.is_piece = true;
      task.stream = thread.empty() ? event.thread : builder_.thread_name(event.process, event.thread);
      return;
    }
    Task& task = add_task(event, arguments.details, SpanKind::kCommunication);
    const auto lane = lanes_.try_emplace({event.process, parse_integer(strings_[event.thread]).value_or(0)});
    if (lane.second) {
      lane.first->second =
          strings_.intern(std::string(strings_[event.process]).append("/").append(strings_[event.thread]));
    }
    task.lane = lane.first->second;
  }

  // A group's planes follow its thread. In 2023 the one thread of collectives came last.
  StringId lane_of_plane(Origin plane) const {
    auto lane = lanes_.upper_bound({plane.first, parse_integer(strings_[plane.second]).value_or(0)});
    if (lane != lanes_.begin() && std::prev(lane)->first.first == plane.first) --lane;
    return lane != lanes_.end() && lane->first.first == plane.first ? lane->second : StringId::kEmpty;
  }

  // The id is the task's start, which tasks on different streams may share. Such flows pair up in file order.
  void launch_flow(const Event& event) {
    const bool is_start = event.phase == 's';
    const uint64_t repeat = flow_ids_[is_start ? 0 : 1].times_seen_before(event.id);
    const uint64_t key = event.id + repeat * 0x9E3779B97F4A7C15;
    if (is_start) {
      builder_.ties().add(TieKind::kLaunch, TieEnd::kCause, key,
                          TrackPoint{.track = capture_.host_track(event.thread), .time = event.time});
      return;
    }
    arrivals_.add(
        {event.time, event.process, event.thread, static_cast<int64_t>(key), strings_[event.category] == "async_npu"});
  }

  // Since 2024 a process's number is the host's pid, 5 bits for what it shows and 5 for the device.
  std::map<StringId, int64_t> number_devices(std::optional<int64_t> device_of_file) const {
    std::map<StringId, int64_t> devices;
    std::map<int64_t, int> processes_of_host;
    std::set<StringId> hardware;
    for (const auto& [id, process] : processes_) {
      ++processes_of_host[parse_integer(strings_[id]).value_or(0) >> 10];
      if (process == Process::kHardware) hardware.insert(id);
    }
    for (const auto& [id, process] : processes_) {
      const int64_t number = parse_integer(strings_[id]).value_or(0);
      if (device_of_file) {
        devices[id] = *device_of_file;
      } else if (number >> 10 > 0 && processes_of_host[number >> 10] > 1 && packs_devices(number >> 10, hardware)) {
        devices[id] = number & 31;
      } else if (hardware.size() > 1 && hardware.contains(id)) {
        devices[id] = std::distance(hardware.begin(), hardware.find(id));
      }
    }
    return devices;
  }

  bool packs_devices(int64_t host, const std::set<StringId>& hardware) const {
    return std::ranges::any_of(hardware,
                               [&](StringId id) { return parse_integer(strings_[id]).value_or(0) >> 10 == host; });
  }

  Capture& capture_;
  StringPool& strings_;
  TimelineBuilder& builder_;
  CounterReader counters_;
  size_t first_task_;
  bool has_connections_ = false;
  std::vector<Event> waiting_;           // For the name of their process or thread.
  std::vector<Origin> origins_;          // Of this file's tasks.
  std::vector<Decoded> latest_decoded_;  // By arguments, which seldom come with two categories.
  absl::flat_hash_map<StringId, Process> processes_;
  absl::flat_hash_map<std::pair<Origin, TrackKind>, TrackId> asides_;
  absl::flat_hash_map<std::pair<StringId, StringId>, Decoded> decoded_;
  absl::flat_hash_map<std::pair<StringId, StringId>, SpanKind> task_kinds_;
  std::array<RepeatCounter, 2> flow_ids_;  // Of starts, and of ends.
  Arrivals arrivals_;
  std::multimap<std::pair<Origin, Nanos>, int64_t> marks_;
  std::map<std::pair<StringId, int64_t>, StringId> lanes_;
};

}  // namespace

void read_trace(const InputFile& file, const ReadOptions& options, Capture& capture) {
  AscendDialect dialect(capture);
  chrome::read_trace(file, options, dialect, capture.profile, capture.builder);
  dialect.finish(device_in_path(file));
}

}  // namespace opscope::ascend
