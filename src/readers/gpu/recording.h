#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <map>
#include <memory>
#include <span>

#include "io/input_file.h"
#include "model/timeline_builder.h"
#include "readers/gpu/collective_calls.h"
#include "readers/gpu/ranges.h"

// What the GPU vendors' profilers have in common: for each process, calls into a runtime, the device work that they
// launch, and the program's own ranges. Integers that are not recorded are kUnknown throughout.

namespace opscope::gpu {

struct LaunchShape {
  using Sizes = std::array<int64_t, 3>;
  Sizes grid{kUnknown, kUnknown, kUnknown};  // In blocks.
  Sizes block{kUnknown, kUnknown, kUnknown};
  int64_t registers = kUnknown;
  int64_t shared_bytes = kUnknown;

  // For a source that counts the grid in threads.
  LaunchShape with_grid_in_blocks() const;
  KernelDetails details(StringPool& strings, std::optional<int64_t> cores) const;
};

// The three integers in text such as "(32, 32, 1)".
LaunchShape::Sizes sizes_in(std::string_view text);

// The sum of those that are known.
int64_t known_sum(int64_t a, int64_t b);
inline std::optional<int64_t> if_known(int64_t value) {
  return value == kUnknown ? std::nullopt : std::optional(value);
}

using CounterValues = std::vector<std::pair<std::string, double>>;

struct Profiler {
  std::string_view format;
  std::string_view name;
  std::string_view platform;
  std::span<const std::pair<Facet, std::string_view>> recording_hints;
};

// A range's text, in the terms of one profile.
struct Range {
  StringId name{};
  DetailsId details = kNoDetails;
  RangeMeaning meaning;
  int64_t sequence = kUnknown;
};

// One process's profile while it is read. A span whose times are of no use is reported, and its id is kNoSpan.
class Recording {
 public:
  Recording(const Profiler& profiler, const std::string& file, std::string_view process);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  // The id of the text that the source knows by `key`. `text_of` is called only the first time.
  template <typename TextOf>
  StringId name_for(int kind, int64_t key, TextOf text_of) {
    const auto found = names_.try_emplace({kind, key});
    if (found.second) found.first->second = profile.strings.intern(text_of());
    return found.first->second;
  }

  TrackId thread(int64_t id, TrackKind kind = TrackKind::kThread);
  TrackId stream(int64_t device, int64_t id, TrackKind kind = TrackKind::kStream);
  void name_thread(int64_t id, std::string_view name);
  bool has_thread(int64_t id) const { return tracks_.contains({TrackKind::kThread, 0, id}); }
  // The devices should be in the profile by now.
  DetailsId kernel_details(const LaunchShape& shape, int64_t device);
  DetailsId copy_details(int64_t bytes);

  SpanId add(TrackId track, StringId name, SpanKind kind, Interval time, DetailsId details = kNoDetails,
             SpanRole role = SpanRole::kNone);
  SpanId add_call(TrackId track, StringId name, Interval time, int64_t correlation);
  // Device work, or a marker on a stream, and the call with the same correlation id launched it.
  SpanId add_launched(TrackId track, StringId name, SpanKind kind, Interval time, DetailsId details,
                      int64_t correlation);
  // Without a length it is an instant. A library's ranges are not `may_be_users`.
  SpanId add_range(TrackId track, const Range& range, Interval time, bool may_be_users = true);
  SpanId add_range(TrackId track, std::string_view text, Interval time, bool may_be_users = true) {
    return add_range(track, range_of(split_range_text(text)), time, may_be_users);
  }
  Range range_of(const RangeText& text);
  void add_counters(SpanId kernel, const CounterValues& values);
  void describe_call(SpanId span, const CollectiveCall& call) { collective_calls_.emplace_back(span, call); }

  bool has_work() const { return has_work_; }
  Nanos latest() const { return latest_; }
  // `refine` may correct the timeline once its spans are linked.
  Profile finish(const std::function<void()>& refine = {}) &&;

  Profile profile;
  TimelineBuilder builder{profile};

 private:
  using TrackKey = std::tuple<TrackKind, int64_t, int64_t>;

  TrackId track(TrackKey key, bool is_on_device);
  DetailsId details_with_shapes(std::string_view shapes);
  void finish_counters();

  StringId process_;
  absl::flat_hash_map<std::pair<int, int64_t>, StringId> names_;
  absl::flat_hash_map<TrackKey, TrackId> tracks_;
  std::optional<std::pair<TrackKey, TrackId>> last_track_;
  absl::flat_hash_map<std::string, DetailsId> launches_;  // By the bytes of the shape and the device.
  absl::flat_hash_map<int64_t, DetailsId> copies_;
  absl::flat_hash_map<StringId, DetailsId> shapes_;
  absl::flat_hash_map<std::tuple<StringId, bool, bool>, RangeMeaning> meanings_;
  std::vector<std::pair<SpanId, CollectiveCall>> collective_calls_;
  std::vector<SpanId> counted_;  // The span of each of the profile's measured kernels.
  bool has_work_ = false;
  bool is_pytorch_ = false;
  Nanos latest_ = kUnknown;
};

// The processes of one file, or of files that are read together.
class Recordings {
 public:
  // The first process makes room for as many spans as `input_bytes` may hold, so that its columns need not move.
  Recordings(const Profiler& profiler, std::string file, int64_t input_bytes = 0)
      : profiler_(profiler), file_(std::move(file)), input_bytes_(input_bytes) {
    warnings.set_file(file_);
  }

  // `machine` tells apart processes with the same id.
  Recording& of(int64_t process, int64_t machine = 0);
  Recording* find(int64_t process, int64_t machine = 0) const;
  const auto& all() const { return all_; }
  bool has_work() const;
  // Called for each new process.
  std::function<void(Recording&, int64_t process)> on_new;

  // A profile for each process that did device work; if none did, for each process.
  std::vector<Profile> finish() &&;

  WarningLog warnings;  // About the files as a whole.

 private:
  using Key = std::pair<int64_t, int64_t>;

  const Profiler& profiler_;
  std::string file_;
  int64_t input_bytes_;
  std::map<Key, std::unique_ptr<Recording>> all_;
  std::pair<Key, Recording*> latest_{};
};

void copy_warnings(const WarningLog& from, WarningLog& to);

}  // namespace opscope::gpu
