#include "readers/ascend/capture.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"

namespace opscope::ascend {

TrackId Capture::host_track(StringId thread, TrackKind kind) {
  const auto found = host_tracks.try_emplace(std::pair(thread, kind));
  if (found.second) {
    const StringId process = strings.intern("host");
    builder.name_process(process, strings.intern("Host"));
    builder.name_thread(process, thread, strings.intern(std::string("Thread ").append(strings[thread])));
    found.first->second = builder.track(kind, process, thread);
  }
  return found.first->second;
}

MemorySpace& Capture::memory_space(StringId name, std::optional<int64_t> on_device) {
  for (MemorySpace& space : profile.memory) {
    if (space.name == name && space.device == on_device) return space;
  }
  return profile.memory.emplace_back(MemorySpace{.name = name, .device = on_device});
}

ProcessGroup& Capture::process_group(StringId name) {
  std::vector<ProcessGroup>& groups = profile.parallelism.groups;
  const auto found = std::ranges::find(groups, name, &ProcessGroup::name);
  return found != groups.end() ? *found : groups.emplace_back(ProcessGroup{name});
}

void Capture::set_metric(uint32_t row, size_t column, double value) {
  std::vector<double>& values = metrics[column].value;
  if (row >= values.size()) values.resize(row + 1, NAN);
  values[row] = value;
}

size_t Capture::metric_column(std::string_view name) {
  const StringId id = strings.intern(name);
  const auto index = static_cast<size_t>(std::ranges::find(metrics, id, &MetricColumn::name) - metrics.begin());
  if (index == metrics.size()) metrics.push_back({id});
  return index;
}

std::optional<Nanos> checked_time(std::optional<Nanos> time) {
  return time && *time >= -kLatestTime && *time <= kLatestTime ? time : std::nullopt;
}

std::optional<Interval> checked_window(std::optional<Nanos> start, std::optional<Nanos> duration) {
  if (!start || !checked_time(start) || !duration || *duration < 0 || *duration > kLongestDuration) return std::nullopt;
  return Interval{*start, *start + *duration};
}

std::optional<Interval> checked_between(std::optional<Nanos> start, std::optional<Nanos> end) {
  return start && end && checked_time(start) && checked_time(end) ? checked_window(start, *end - *start) : std::nullopt;
}

std::optional<int64_t> trailing_number(std::string_view text) {
  return parse_integer(text.substr(text.find_last_not_of("0123456789") + 1));
}

}  // namespace opscope::ascend
