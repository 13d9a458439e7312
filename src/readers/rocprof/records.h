#pragma once

#include "io/json.h"
#include "readers/gpu/recording.h"

// What rocprofv3's records mean, in whichever form they were written.

namespace opscope::rocprof {

extern const gpu::Profiler kRocprofv3;

// The CPUs and GPUs of a process, by the file's ids for them.
class Agents {
 public:
  void add_cpu(int64_t id) { numbers_[id] = -1; }
  // `properties` has `name`, `product_name`, `cu_count` and the like. Without a number, GPUs count in order.
  void add_gpu(int64_t id, std::optional<int64_t> number, const Json& properties);

  // An agent that is not listed goes by its id.
  int64_t device_of(int64_t agent) const;
  // The source if that is a GPU, and else the destination.
  int64_t device_of_copy(int64_t source, int64_t destination, std::string_view direction) const;
  const std::vector<Device>& devices() const { return devices_; }

 private:
  absl::flat_hash_map<int64_t, int64_t> numbers_;
  std::vector<Device> devices_;
};

// A kernel, a copy, a call or a range. Each uses the members that it has.
struct Activity {
  Interval time{kUnknown, kUnknown};
  int64_t process = kUnknown;
  int64_t thread = kUnknown;
  int64_t agent = kUnknown;  // A copy's source.
  int64_t destination = kUnknown;
  int64_t stream = kUnknown;
  int64_t queue = kUnknown;
  int64_t correlation = kUnknown;
  int64_t dispatch = kUnknown;
  int64_t bytes = kUnknown;
  gpu::LaunchShape shape;  // With the grid in threads.
};

SpanId add_kernel(gpu::Recording& process, const Agents& agents, StringId name, const Activity& kernel);
void add_copy(gpu::Recording& process, const Agents& agents, StringId name, const Activity& copy);
void add_marker(gpu::Recording& process, const gpu::RangeText& text, const Activity& marker);
inline void add_call(gpu::Recording& process, StringId name, const Activity& call) {
  process.add_call(process.thread(call.thread), name, call.time, call.correlation);
}

// Whether a category such as "MARKER_CORE_API" is that of the program's own ranges.
bool is_marker_category(std::string_view category);

// A counter has a value for each of its instances, and those add up.
void add_counter_value(gpu::CounterValues& values, std::string_view name, double value);

// The counters of one process, which repeat their kernel. They come first, and wait for the kernel trace.
class CountedKernels {
 public:
  gpu::CounterValues& of(StringId name, const Activity& kernel);
  // For each kernel of the trace.
  void attach(gpu::Recording& process, SpanId span, int64_t dispatch);
  // Without a kernel trace, they are the kernels.
  void finish(gpu::Recording& process, const Agents& agents);

 private:
  struct Counted {
    StringId name{};
    Activity kernel;
    gpu::CounterValues values;
  };
  std::map<int64_t, Counted> by_dispatch_;
  bool has_trace_ = false;
};

}  // namespace opscope::rocprof
