#include "readers/xplane/capture.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "readers/common/event_arguments.h"

namespace opscope::xplane {
namespace {

constexpr std::pair<Facet, std::string_view> kXPlaneHints[] = {
    {Facet::kDeviceWork, "call block_until_ready() on a result inside `with jax.profiler.trace(folder):`"},
    {Facet::kShapes, "profile on a TPU; elsewhere XLA records no shapes or costs"},
    {Facet::kStacks, "open the .xplane.pb file, recorded with the profiler's option enable_hlo_proto"},
};
constexpr gpu::Profiler kXla{"xplane", "XLA", "", kXPlaneHints};

std::optional<int64_t> accept_any(std::string_view /*text*/) { return 0; }
constexpr chrome::HotArgument dropped(std::string_view key) { return {key, chrome::kDropped, accept_any}; }

constexpr chrome::HotArgument kVaryingStats[] = {
    {"correlation_id", kCorrelation},
    {"step_num", kStepNumber},
    {"run_id", kRun, parse_address},
    {"_pt", kProducerType},
    {"_p", kProducer, parse_address},
    {"_ct", kConsumerType},
    {"_c", kConsumer, parse_address},
    dropped("_src"),
    dropped("_r"),
    dropped("_a"),
    dropped("id"),
    dropped("parent_id"),
    dropped("element_id"),
    dropped("group_id"),
    dropped("iter_num"),
    dropped("flow"),
    dropped("scope_range_id"),
    dropped("annotation"),
    dropped("device_offset_ps"),
    dropped("device_duration_ps"),
    dropped("addr"),
    dropped("bytes_reserved"),
    dropped("bytes_allocated"),
    dropped("bytes_available"),
    dropped("fragmentation"),
    dropped("peak_bytes_in_use"),
};

// Apart from correlation ids, which are positive.
uint64_t key_of_launch(SpanId span) { return uint64_t{1} << 63 | span; }

struct DevicePlane {
  std::string_view type;  // "GPU" or "TPU"; empty for any other plane.
  int64_t number = 0;
};

DevicePlane device_plane(std::string_view plane) {
  for (const std::string_view prefix : {"/device:GPU:", "/device:TPU:"}) {
    const size_t at = plane.rfind(prefix);
    const std::optional<int64_t> number =
        at == plane.npos ? std::nullopt : parse_integer(plane.substr(at + prefix.size()));
    if (number) return {prefix.substr(prefix.size() - 4, 3), *number};
  }
  return {};
}

LineRole role_of(std::string_view plane, std::string_view type, std::string_view line) {
  if (type.empty()) return contains(plane, "/device:") ? LineRole::kElsewhere : LineRole::kThread;
  if (type == "GPU" && line.starts_with("Stream #")) return LineRole::kStream;
  if (type == "TPU" && line == "XLA Ops") return LineRole::kOperations;
  if (type == "TPU" && line == "XLA Modules") return LineRole::kPrograms;
  return line == "Steps" ? LineRole::kSteps : LineRole::kDerived;
}

// On NVIDIA a call bears the name of the work that it launches.
std::string_view call_name(const EventText& event) {
  for (const std::string_view prefix : {"cu", "cuda", "hip"}) {
    const std::string_view rest = event.name.starts_with(prefix) ? event.name.substr(prefix.size()) : "";
    if (!rest.empty() && rest.front() >= 'A' && rest.front() <= 'Z') return event.name;
  }
  if (const Json& copy = event.stats["memcpy_details"]; !copy.is_null())
    return contains(copy.text, "async:0") ? "cuMemcpy" : "cuMemcpyAsync";
  if (!event.stats["memset_details"].is_null()) return "cuMemsetAsync";
  return event.stats["kernel_details"].is_null() ? event.name : "cuLaunchKernel";
}

std::optional<double> peak_in(const Json& stat, double unit) {
  const double peak = stat.number().value_or(0) * unit;
  return peak >= 1 && peak < 1e30 ? std::optional(peak) : std::nullopt;
}

}  // namespace

std::span<const chrome::HotArgument> varying_stats() { return kVaryingStats; }

Capture::Capture(const InputFile& file) : recording(kXla, file.name(), "host") {}

void Capture::describe_plane(std::string_view plane, const Json& stats) {
  Profile& profile = recording.profile;
  if (const std::optional<Nanos> start = stats["profile_start_time"].integer(); start > 0 && start <= kLatestTime)
    profile.timeline.clock_origin = start;
  if (const std::string& version = stats["jax_version"].text; !version.empty()) {
    profile.framework = "JAX";
    profile.properties = {{"JAX version", version}};
  }
  const DevicePlane device = device_plane(plane);
  if (device.type.empty()) return;
  const std::string &major = stats["compute_cap_major"].text, &vendor = stats["device_vendor"].text;
  const std::string& name = stats[device.type == "TPU" ? "device_type_string" : "gpu_device_name"].text;
  if (device.type == "TPU" || !vendor.empty())
    profile.hardware.platform = device.type == "TPU" ? "TPU" : vendor == "AMD" ? "ROCm" : "CUDA";
  const std::optional<int64_t> kilohertz = stats["clock_rate"].integer();
  profile.hardware.devices.push_back(
      {.id = device.number,
       .name = name,
       .architecture =
           major.empty() ? "" : fmt::format("{}.{}", major, stats["compute_cap_minor"].integer().value_or(0)),
       .memory_bytes = stats["memory_size"].integer(),
       .cores = stats["core_count"].integer(),
       .clock_mhz = kilohertz ? std::optional(*kilohertz / 1000) : std::nullopt,
       .flops_per_second = peak_in(stats["peak_teraflops_per_second"], 1e12),
       .bytes_per_second = peak_in(stats["peak_hbm_bw_gigabytes_per_second"], 1e9)});
}

Line Capture::line(std::string_view plane, std::string_view id, std::string_view name) {
  const DevicePlane device = device_plane(plane);
  Line line{.role = role_of(plane, device.type, name), .id = strings_.intern(id), .name = strings_.intern(name)};
  if (!device.type.empty()) line.device = device.number;
  line.process = strings_.intern(line.device                         ? std::to_string(device.number)
                                 : line.role == LineRole::kElsewhere ? std::string(plane.substr(plane.find("/device:")))
                                                                     : "host");
  if (device.type == "TPU") recording.profile.hardware.platform = "TPU";
  return line;
}

TrackId Capture::track_of(Line& line, TrackKind kind) {
  std::optional<TrackId>& track = line.tracks.at(static_cast<size_t>(kind));
  if (track) return *track;
  recording.builder.name_thread(line.process, line.id, line.name);
  return track.emplace(recording.builder.track(kind, line.process, line.id, line.device));
}

EventType Capture::host_type_of(const EventText& event) {
  TimelineBuilder& builder = recording.builder;
  if (event.has_correlation) {
    std::string& platform = recording.profile.hardware.platform;
    if (platform.empty()) platform = event.name.starts_with("hip") ? "ROCm" : "CUDA";
    return {strings_.intern(call_name(event)), SpanKind::kRuntime};
  }
  EventType type{strings_.intern(event.name)};
  if (!event.stats["hlo_op"].is_null()) {
    const DescribedWork work = describe_operation(event, programs, strings_);
    return {type.name, work.kind, builder.add_details(work.details), std::nullopt,
            event.stats["device_ordinal"].integer().value_or(0)};
  }
  // Python's frames lack their folders, so nothing tells the user's own from JAX's.
  if (event.name.starts_with('$')) return {type.name, SpanKind::kFrame};
  if (const gpu::RangeText text = gpu::split_range_text(event.name); gpu::meaning_of_range(text).meaning.is_pytorch) {
    type.pytorch_range = recording.range_of(text);
    return type;
  }
  Details details{.arguments = strings_.intern(event.stats.items.empty() ? "" : event.stats.dump())};
  if (event.name.starts_with("PjitFunction(")) type.kind = SpanKind::kOperator;
  // TensorFlow shows "scope/node:Type" as its type.
  if (event.full_name.ends_with(fmt::format(":{}", event.name)) && !contains(event.full_name, "::")) {
    type.kind = SpanKind::kOperator;
    details.module = strings_.intern(split_scope(event.full_name).module);
  }
  if (details.arguments != StringId::kEmpty || details.module != StringId::kEmpty)
    type.details = builder.add_details(details);
  return type;
}

EventType Capture::type_of(const Line& line, const EventText& event) {
  if (line.role == LineRole::kThread) return host_type_of(event);
  const StringId name = strings_.intern(event.name);
  if (line.role != LineRole::kStream && line.role != LineRole::kOperations) return {name};
  const std::vector<Device>& devices = recording.profile.hardware.devices;
  const auto device = std::ranges::find(devices, line.device, &Device::id);
  const DescribedWork work =
      line.role == LineRole::kOperations
          ? describe_operation(event, programs, strings_)
          : describe_kernel(event, device == devices.end() ? std::nullopt : device->cores, programs, strings_);
  return {name, work.kind, recording.builder.add_details(work.details)};
}

void Capture::add_on_thread(Line& line, const EventType& type, Interval time, const EventIds& ids) {
  if (type.cpu_device) {
    const auto place = cpu_place_ids_.try_emplace({*type.cpu_device, line.id}, cpu_places_.size());
    if (place.second) cpu_places_.push_back({line.role, type.cpu_device, line.process, line.id, line.name});
    return cpu_operations_.push_back(
        {time, ids[kRun].value_or(kUnknown), type.name, type.details, place.first->second, type.kind});
  }
  const TrackId track = track_of(line, type.kind == SpanKind::kFrame ? TrackKind::kFrames : TrackKind::kThread);
  if (type.kind == SpanKind::kRuntime) {
    has_accelerator_ = true;
    return void(recording.add_call(track, type.name, time, ids[kCorrelation].value_or(kUnknown)));
  }
  if (type.pytorch_range && !ids[kStepNumber]) return void(recording.add_range(track, *type.pytorch_range, time));
  const bool is_instant = time.start == time.end && type.kind == SpanKind::kAnnotation;
  const SpanKind kind = ids[kStepNumber] ? SpanKind::kStep : is_instant ? SpanKind::kInstant : type.kind;
  const SpanId span = recording.add(track, type.name, kind, time, type.details);
  if (span == kNoSpan) return;
  if (const std::optional<int64_t> step = ids[kStepNumber]) recording.builder.add_step(*step, time);
  has_host_steps_ |= kind == SpanKind::kStep;
  if (const std::optional<int64_t> run = ids[kRun]) {
    std::pair<Nanos, SpanId>& first = first_of_run_.try_emplace(*run, time.start, span).first->second;
    first = std::min(first, {time.start, span});
  }
  if (strings_[type.name] == "DoEnqueueProgram" && ids[kProducer])
    producers_[{ids[kProducerType].value_or(0), ids[kProducer].value_or(0)}] = span;
}

void Capture::add(Line& line, const EventType& type, Interval time, const EventIds& ids) {
  if (line.role == LineRole::kThread) return add_on_thread(line, type, time, ids);
  if (line.role == LineRole::kElsewhere)
    return void(recording.add(track_of(line, TrackKind::kAsync), type.name, SpanKind::kOther, time));
  const bool is_work = is_device_work(type.kind);
  const SpanId span =
      recording.add_launched(track_of(line, is_work ? TrackKind::kStream : TrackKind::kStreamMarkers), type.name,
                             type.kind, time, type.details, is_work ? ids[kCorrelation].value_or(kUnknown) : kUnknown);
  if (span == kNoSpan) return;
  has_accelerator_ |= is_work;
  if (is_work && line.role == LineRole::kOperations) tpu_operations_.push_back(span);
  if (line.role == LineRole::kPrograms) program_runs_[line.device.value_or(0)].push_back({time, ids});
  if (line.role == LineRole::kSteps) device_steps_.emplace_back(type.name, time);
}

void Capture::tie_to_run(SpanId work, int64_t run) {
  if (const auto found = first_of_run_.find(run); found != first_of_run_.end())
    recording.builder.ties().add(TieKind::kLaunch, TieEnd::kEffect, key_of_launch(found->second.second), work);
}

// Beside an accelerator they are the host's part of each operation.
void Capture::add_cpu_operations() {
  if (!has_accelerator_ && !cpu_operations_.empty()) recording.profile.hardware.platform = "CPU";
  for (Line& place : cpu_places_) {
    if (has_accelerator_) place.device.reset();
    if (place.device) place.process = strings_.intern(std::to_string(*place.device));
  }
  for (; !cpu_operations_.empty(); cpu_operations_.pop_front()) {
    const CpuOperation& one = cpu_operations_.front();
    const bool is_work = !has_accelerator_ && is_device_work(one.kind);
    const TrackKind track = has_accelerator_ ? TrackKind::kThread
                            : is_work        ? TrackKind::kStream
                                             : TrackKind::kStreamMarkers;
    const SpanId span = recording.add(track_of(cpu_places_[one.place], track), one.name,
                                      is_work ? one.kind : SpanKind::kAnnotation, one.time, one.details);
    if (is_work && span != kNoSpan) tie_to_run(span, one.run);
  }
}

// An operation was launched with the program around it.
void Capture::tie_tpu_operations() {
  const Timeline& timeline = recording.profile.timeline;
  const auto start_of = [](const ProgramRun& run) { return run.time.start; };
  for (auto& runs : program_runs_) std::ranges::stable_sort(runs.second, {}, start_of);
  for (const SpanId id : std::exchange(tpu_operations_, {})) {
    const std::vector<ProgramRun>& runs = program_runs_[timeline.track_of(id).device.value_or(0)];
    const auto after = std::ranges::upper_bound(runs, timeline.spans.start[id], {}, start_of);
    if (after == runs.begin() || after[-1].time.end < timeline.spans.start[id]) continue;
    const EventIds& ids = after[-1].ids;
    const auto producer = producers_.find({ids[kConsumerType].value_or(0), ids[kConsumer].value_or(kUnknown)});
    if (producer != producers_.end()) {
      recording.builder.ties().add(TieKind::kLaunch, TieEnd::kEffect, key_of_launch(producer->second), id);
    } else {
      tie_to_run(id, ids[kRun].value_or(kUnknown));
    }
  }
}

// The model's steps are the host's, and work belongs to the step that launched it. So a step that only the device marks
// becomes the time in which its work was launched. Where one launch runs several steps, the launches must go instead.
void Capture::move_steps_to_launches() {
  Timeline& timeline = recording.profile.timeline;
  Spans& spans = timeline.spans;
  std::vector<Step>& steps = timeline.steps;
  std::vector<std::optional<Interval>> launches(steps.size());
  for (const SpanRange stream : timeline.spans_on(TrackKind::kStream)) {
    for (const SpanId id : stream) {
      const auto after =
          std::ranges::upper_bound(steps, spans.start[id], {}, [](const Step& step) { return step.window.start; });
      if (after == steps.begin() || after[-1].window.end < spans.start[id] || spans.cause[id] == kNoSpan) continue;
      const Interval launch{spans.start[spans.cause[id]], spans.start[spans.cause[id]] + 1};
      std::optional<Interval>& known = launches[after - steps.begin() - 1];
      known = hull(known.value_or(launch), launch);
    }
  }
  std::vector<Step> moved = steps;
  for (size_t index = 0; index < moved.size(); ++index) {
    moved[index].window = launches[index].value_or(moved[index].window);
    if (index == 0 || moved[index - 1].window.end <= moved[index].window.start) continue;
    for (const SpanRange stream : timeline.spans_on(TrackKind::kStream))
      std::fill(spans.cause.begin() + stream.first, spans.cause.begin() + stream.last, kNoSpan);
    return;
  }
  steps = std::move(moved);
}

Profile Capture::finish() && {
  add_cpu_operations();
  tie_tpu_operations();
  Ties& ties = recording.builder.ties();
  for (const auto& run : first_of_run_)
    ties.add(TieKind::kLaunch, TieEnd::kCause, key_of_launch(run.second.second), run.second.second);
  for (const auto& producer : producers_)
    ties.add(TieKind::kLaunch, TieEnd::kCause, key_of_launch(producer.second), producer.second);
  if (has_host_steps_ || device_steps_.empty()) return std::move(recording).finish();
  const bool are_numbered = std::ranges::all_of(
      device_steps_, [&](const auto& step) { return parse_integer(strings_[step.first]).has_value(); });
  std::map<StringId, int64_t> positions;
  for (const auto& [name, time] : device_steps_) {
    const int64_t position = positions.try_emplace(name, positions.size()).first->second;
    recording.builder.add_step(are_numbered ? parse_integer(strings_[name]).value_or(0) : position, time);
  }
  return std::move(recording).finish([&] { move_steps_to_launches(); });
}

}  // namespace opscope::xplane
