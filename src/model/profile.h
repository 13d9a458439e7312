#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/warning.h"
#include "model/collective.h"
#include "model/hardware.h"
#include "model/measured_kernel.h"
#include "model/memory.h"
#include "model/metrics.h"
#include "model/tensor_stats.h"
#include "model/timeline.h"

namespace opscope {

struct Graph;  // model/graph.h

// The kinds of data that a view can ask for.
enum class Facet : uint8_t {
  kTimeline,
  kOperators,
  kDeviceWork,
  kShapes,
  kModules,
  kUnitCosts,
  kCollectives,
  kDispatches,
  kTraffic,
  kTopology,
  kMemory,
  kMemoryMap,
  kGraph,
  kTensorStats,
  kRuntimeCalls,
  kStacks,
  kServerSteps,
  kFlightRecord,
  kMeasuredKernels,
};

struct CommunicationLog;
struct FlightRecord;
struct OperatorCalls;
struct Topology;
struct Traffic;
struct MemoryMap;

// Who recorded a profile.
struct Identity {
  std::optional<int64_t> rank;     // Where it was recorded.
  std::string worker;              // Tells workers apart where it was not.
  std::optional<int64_t> capture;  // Where the source numbers its recording windows.
  // The rest tells jobs apart. Each is empty where it is not known.
  std::optional<int64_t> world_size;
  std::string device;  // Its model.
  std::string host;
  std::string process;
  std::optional<Nanos> time;  // About when it was recorded, within kLatestTime. Its job's ranks say much the same.
  std::string capture_name;   // The part of its file's name that is the same in each format of this capture.
  bool is_merged = false;     // Its file is several ranks' files put together.
};

// One device's time in one step, as the profiler itself added it up. Its span is compute + exposed_comm + idle.
struct ReportedStep {
  std::optional<int64_t> step;
  std::optional<int64_t> device;
  Nanos compute = 0;
  Nanos comm = 0;
  Nanos exposed_comm = 0;
  Nanos idle = 0;
  std::optional<Nanos> bubble;     // Waiting to receive from another stage of a pipeline.
  std::optional<Nanos> preparing;  // From the start of the step on the host to its first kernel.
};
template <>
inline constexpr auto kColumns<ReportedStep> = std::tuple{
    ColumnOf<&ReportedStep::step, Measure::kId>{"step"},
    ColumnOf<&ReportedStep::device, Measure::kId>{"device"},
    ColumnOf<&ReportedStep::compute, Measure::kDuration>{"compute_ns"},
    ColumnOf<&ReportedStep::comm, Measure::kDuration>{"comm_ns"},
    ColumnOf<&ReportedStep::exposed_comm, Measure::kDuration>{"exposed_comm_ns"},
    ColumnOf<&ReportedStep::idle, Measure::kDuration>{"idle_ns"},
    ColumnOf<&ReportedStep::bubble, Measure::kDuration>{"bubble_ns", "Waiting for another stage of a pipeline"},
    ColumnOf<&ReportedStep::preparing, Measure::kDuration>{"preparing_ns", "From the step's start to its first kernel"},
};

// One capture of one rank. It does not change once it is loaded.
struct Profile {
  std::string format;     // "pytorch"
  std::string framework;  // "PyTorch"
  std::string file;
  Identity identity;
  int64_t rank = 0;     // The recorded one, or the number that the run gave this worker.
  std::string worker;   // Its name, where the rank is only such a number.
  int64_t capture = 0;  // Counts the captures of one rank from 0.
  std::optional<int64_t> world_size;
  // What else the source says of its environment, as label and text.
  std::vector<std::pair<std::string, std::string>> properties;
  // The environment variables that the profiler looked at; empty text for one that was not set.
  std::vector<std::pair<std::string, std::string>> environment;
  // How to record each facet with this source's profiler.
  std::vector<std::pair<Facet, std::string>> recording_hints;
  WarningLog warnings;
  // Every `Nanos` of its timeline and memory is a count of cycles. Loading converts them if it learns of a clock.
  bool counts_cycles = false;
  std::optional<double> clock_mhz;  // At which the source's cycles ran, as it recorded or the user said.

  StringPool strings;
  Timeline timeline;
  std::vector<Collective> collectives;  // By start.
  std::vector<MemorySpace> memory;
  std::shared_ptr<const MemoryMap> memory_map;  // model/memory_map.h
  std::shared_ptr<const Graph> graph;           // Null where there is none.
  Hardware hardware;
  std::shared_ptr<const OperatorCalls> operator_calls;  // model/operator_calls.h. This and the next two may be null.
  std::shared_ptr<const Traffic> traffic;               // model/traffic.h
  std::shared_ptr<const Topology> topology;             // model/topology.h
  TensorStats tensor_stats;
  Metrics metrics;
  std::vector<Transfer> transfers;
  Parallelism parallelism;
  std::vector<ReportedStep> reported_steps;
  std::shared_ptr<const CommunicationLog> communication_log;  // model/communication_log.h. May be null.
  // The files leave out the kernels that ran, so the timeline does not tell the device's time. `reported_steps` may.
  bool lacks_kernels = false;
  std::shared_ptr<const FlightRecord> flight_record;  // model/flight_record.h. May be null.
  // With a timeline, these are further measurements of its kernels. Without one, they are all the device work.
  std::vector<MeasuredKernel> measured_kernels;

  bool has(Facet facet) const;
  std::string_view name_of(SpanId id) const { return strings[timeline.spans.name[id]]; }
  const SpanClass& class_of(SpanId id) const { return timeline.class_of(id); }
  // Whether a compute kernel ran on tensor cores or a cube. Null for other spans, and where that is not recorded and
  // the catalog does not know the platform's kernels.
  std::optional<bool> uses_matrix_unit(SpanId id) const;
  // Roughly the memory that it takes.
  size_t footprint() const;
};

// "device work", "input shapes": fits "the profile has no ...".
std::string_view facet_name(Facet facet);

}  // namespace opscope
