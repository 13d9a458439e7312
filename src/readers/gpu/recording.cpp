#include "readers/gpu/recording.h"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/numbers.h"
#include "base/text.h"
#include "model/runtime_calls.h"
#include "readers/pytorch/collectives.h"
#include "readers/pytorch/stages.h"

namespace opscope::gpu {
namespace {

constexpr Problem kUnusableTime{"trace.missing_time",
                                "Events without a usable time or duration were left out of all figures."};
constexpr Problem kEndsEarly{"trace.negative_duration",
                             "Events with a negative duration were left out of all figures."};
constexpr Problem kSerialized{"trace.counter_mode",
                              "Kernels ran one at a time while counters were collected, so gaps and overlap mean "
                              "nothing. Record without counters for steps and idle time."};
constexpr Problem kIdleProcesses{"run.processes_left_out", "Processes that did no device work were left out."};

std::string sizes_text(const LaunchShape::Sizes& sizes) {
  if (sizes[0] <= 0) return "";
  return sizes[1] == kUnknown ? fmt::format("[{}]", sizes[0]) : fmt::format("[{}]", fmt::join(sizes, ","));
}

std::string id_text(int64_t id) { return id == kUnknown ? "0" : std::to_string(id); }

}  // namespace

LaunchShape LaunchShape::with_grid_in_blocks() const {
  LaunchShape shape = *this;
  for (size_t axis = 0; axis < grid.size(); ++axis)
    shape.grid[axis] = grid[axis] > 0 && block[axis] > 0 ? (grid[axis] - 1) / block[axis] + 1 : kUnknown;
  return shape;
}

KernelDetails LaunchShape::details(StringPool& strings, std::optional<int64_t> cores) const {
  KernelDetails kernel{strings.intern(sizes_text(grid)), strings.intern(sizes_text(block)), if_known(registers),
                       if_known(shared_bytes)};
  double blocks = 1;
  for (const int64_t size : grid) blocks *= static_cast<double>(std::max<int64_t>(size, 1));
  if (grid[0] > 0 && cores > 0) kernel.blocks_per_sm = blocks / static_cast<double>(*cores);
  return kernel;
}

LaunchShape::Sizes sizes_in(std::string_view text) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  LaunchShape::Sizes sizes = LaunchShape().grid;
  const std::vector<std::string_view> parts = split(text, ',');
  for (size_t axis = 0; axis < sizes.size() && parts.size() == sizes.size(); ++axis)
    sizes[axis] = parse_integer(trim(parts[axis])).value_or(kUnknown);
  return sizes;
}

int64_t known_sum(int64_t a, int64_t b) {
  if (a == kUnknown || b == kUnknown) return std::max(a, b);
  int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? kUnknown : sum;
}

Recording::Recording(const Profiler& profiler, const std::string& file, std::string_view process)
    : process_(profile.strings.intern(process)) {
  profile.format = profiler.format;
  profile.framework = profiler.name;
  profile.hardware.platform = profiler.platform;
  profile.recording_hints = {profiler.recording_hints.begin(), profiler.recording_hints.end()};
  profile.file = profile.identity.worker = file;
  profile.warnings.set_file(file);
}

TrackId Recording::track(TrackKey key, bool is_on_device) {
  if (last_track_ && last_track_->first == key) return last_track_->second;
  const auto found = tracks_.try_emplace(key);
  if (found.second) {
    const auto [kind, device, id] = key;
    const StringId process = is_on_device ? profile.strings.intern(id_text(device)) : process_;
    found.first->second = builder.track(kind, process, profile.strings.intern(id_text(id)),
                                        is_on_device ? std::optional(device) : std::nullopt);
  }
  last_track_ = *found.first;
  return found.first->second;
}

TrackId Recording::thread(int64_t id, TrackKind kind) { return track({kind, 0, id}, false); }

TrackId Recording::stream(int64_t device, int64_t id, TrackKind kind) {
  return track({kind, device == kUnknown ? 0 : device, id}, true);
}

void Recording::name_thread(int64_t id, std::string_view name) {
  builder.name_thread(process_, profile.strings.intern(id_text(id)), profile.strings.intern(name));
}

DetailsId Recording::kernel_details(const LaunchShape& shape, int64_t device) {
  const std::pair key(shape, device);
  static_assert(std::has_unique_object_representations_v<LaunchShape>);
  DetailsId& id = launches_[absl::string_view(reinterpret_cast<const char*>(&key), sizeof key)];
  if (id != kNoDetails) return id;
  const std::vector<Device>& devices = profile.hardware.devices;
  const auto found = std::ranges::find(devices, device, &Device::id);
  return id = builder.add_details(
             {.kernel = shape.details(profile.strings, found == devices.end() ? std::nullopt : found->cores)});
}

DetailsId Recording::copy_details(int64_t bytes) {
  if (bytes < 0) return kNoDetails;
  DetailsId& id = copies_[bytes];
  return id != kNoDetails ? id : id = builder.add_details({.bytes = bytes});
}

DetailsId Recording::details_with_shapes(std::string_view shapes) {
  if (shapes.size() <= 2) return kNoDetails;
  DetailsId& id = shapes_[profile.strings.intern(shapes)];
  if (id != kNoDetails) return id;
  std::string compact(shapes);
  std::erase(compact, ' ');
  return id = builder.add_details({.input_shapes = profile.strings.intern(compact)});
}

SpanId Recording::add(TrackId track, StringId name, SpanKind kind, Interval time, DetailsId details, SpanRole role) {
  const auto is_usable = [](Nanos instant) { return instant >= -kLatestTime && instant <= kLatestTime; };
  const bool has_times = is_usable(time.start) && is_usable(time.end) && time.end - time.start <= kLongestDuration;
  if (!has_times || time.end < time.start) {
    profile.warnings.report(has_times ? kEndsEarly : kUnusableTime);
    return kNoSpan;
  }
  has_work_ |= is_device_work(kind);
  latest_ = std::max(latest_, time.end);
  return builder.add_span({track, name, kind, time.start, time.end - time.start, details, role});
}

SpanId Recording::add_call(TrackId track, StringId name, Interval time, int64_t correlation) {
  const SpanId span = add(track, name, SpanKind::kRuntime, time);
  if (span != kNoSpan && correlation > 0) builder.ties().add(TieKind::kLaunch, TieEnd::kCause, correlation, span);
  return span;
}

SpanId Recording::add_launched(TrackId track, StringId name, SpanKind kind, Interval time, DetailsId details,
                               int64_t correlation) {
  const SpanId span = add(track, name, kind, time, details);
  if (span != kNoSpan && correlation > 0) builder.ties().add(TieKind::kLaunch, TieEnd::kEffect, correlation, span);
  return span;
}

Range Recording::range_of(const RangeText& text) {
  const StringId name = profile.strings.intern(text.name);
  const auto found = meanings_.try_emplace({name, text.is_from_pytorch, text.sequence.has_value()});
  if (found.second) found.first->second = meaning_of_range(text);
  return {name, details_with_shapes(text.shapes), found.first->second, text.sequence.value_or(kUnknown)};
}

SpanId Recording::add_range(TrackId track, const Range& range, Interval time, bool may_be_users) {
  const auto& [meaning, is_backward] = range.meaning;
  is_pytorch_ |= meaning.is_pytorch;
  if (time.start == time.end && meaning.kind != SpanKind::kOperator)
    return add(track, range.name, SpanKind::kInstant, time);
  const SpanRole role = may_be_users || meaning.role != SpanRole::kUserRange ? meaning.role : SpanRole::kNone;
  const SpanId span = add(track, range.name, meaning.kind, time, range.details, role);
  if (span == kNoSpan) return span;
  if (meaning.step) builder.add_step(*meaning.step, time);
  if (range.sequence >= 0 && meaning.kind == SpanKind::kOperator)
    builder.ties().add(TieKind::kBackward, is_backward ? TieEnd::kEffect : TieEnd::kCause, range.sequence, span);
  return span;
}

void Recording::add_counters(SpanId kernel, const CounterValues& values) {
  if (kernel == kNoSpan) return;
  const Timeline& timeline = profile.timeline;
  MeasuredKernel measured{timeline.spans.name[kernel], timeline.spans.duration[kernel],
                          timeline.details_of(kernel).kernel};
  for (const auto& [name, value] : values) measured.counters.emplace_back(profile.strings.intern(name), value);
  profile.measured_kernels.push_back(std::move(measured));
  counted_.push_back(kernel);
}

// The same values by span, for SQL and the timeline.
void Recording::finish_counters() {
  constexpr size_t kMostColumns = 1024;
  if (counted_.empty()) return;
  profile.warnings.report(kSerialized);
  std::map<SpanId, const MeasuredKernel*> by_span;
  for (size_t index = 0; index < counted_.size(); ++index)
    by_span[builder.final_span(counted_[index])] = &profile.measured_kernels[index];
  by_span.erase(kNoSpan);
  Metrics& metrics = profile.metrics;
  absl::flat_hash_map<StringId, size_t> columns;
  for (const auto& [span, measured] : by_span) {
    for (const auto& [name, value] : measured->counters) {
      const size_t column = columns.try_emplace(name, columns.size()).first->second;
      if (column >= kMostColumns) continue;
      if (column == metrics.columns.size()) metrics.columns.push_back({name, std::vector<double>(by_span.size(), NAN)});
      metrics.columns[column].value[metrics.span.size()] = value;
    }
    metrics.span.push_back(span);
  }
}

Profile Recording::finish(const std::function<void()>& refine) && {
  builder.finish({}, [&] {
    if (refine) refine();
    if (is_pytorch_) pytorch::mark_stages(profile);
  });
  if (is_pytorch_) profile.framework = "PyTorch";
  absl::flat_hash_map<SpanId, CollectiveCall> calls;
  for (const auto& [span, call] : collective_calls_) calls[builder.final_span(span)] = call;
  pytorch::find_collectives(profile);
  describe_collectives(profile, calls);
  finish_counters();
  report_lost_launches(profile);
  return std::move(profile);
}

Recording* Recordings::find(int64_t process, int64_t machine) const {
  const auto found = all_.find({machine, process});
  return found == all_.end() ? nullptr : found->second.get();
}

Recording& Recordings::of(int64_t process, int64_t machine) {
  const Key key(machine, process);
  if (latest_.second != nullptr && latest_.first == key) return *latest_.second;
  std::unique_ptr<Recording>& recording = all_[key];
  if (!recording) {
    recording = std::make_unique<Recording>(profiler_, file_, process == kUnknown ? "host" : std::to_string(process));
    if (process != kUnknown) recording->profile.identity.process = std::to_string(process);
    constexpr int64_t kLeastEventBytes = 48;
    recording->builder.expect_spans(std::exchange(input_bytes_, 0) / kLeastEventBytes);
    if (on_new) on_new(*recording, process);
  }
  latest_ = {key, recording.get()};
  return *recording;
}

bool Recordings::has_work() const {
  return std::ranges::any_of(all_, [](const auto& one) { return one.second->has_work(); });
}

// Under a sanitizer nothing else sets the C library's heap up, and two readers must not do that at once.
[[maybe_unused]] static const int kHeapIsSetUp = malloc_trim(0);

std::vector<Profile> Recordings::finish() && {
  malloc_trim(0);  // The readers' tables of ids are gone by now, and were millions of small blocks.
  if (all_.empty()) of(kUnknown);
  if (has_work()) {
    const size_t left_out = std::erase_if(all_, [](const auto& one) { return !one.second->has_work(); });
    warnings.report(kIdleProcesses, {}, static_cast<int64_t>(left_out));
  }
  std::vector<Profile> profiles;
  for (auto& entry : all_) {
    Profile& profile = profiles.emplace_back(std::move(*entry.second).finish());
    entry.second.reset();
    if (all_.size() > 1) profile.identity.worker += fmt::format(" {}", profiles.size() - 1);
  }
  copy_warnings(warnings, profiles.front().warnings);
  return profiles;
}

void copy_warnings(const WarningLog& from, WarningLog& to) {
  for (const Warning& one : from.all()) {
    if (!one.file.empty()) to.set_file(one.file);
    to.report({one.code, one.message}, one.offset, one.count);
  }
}

}  // namespace opscope::gpu
