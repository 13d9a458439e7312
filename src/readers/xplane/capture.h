#pragma once

#include <deque>

#include "readers/chrome/event.h"
#include "readers/gpu/recording.h"
#include "readers/xplane/operations.h"

// What XPlane's planes, lines and events mean, in either encoding.

namespace opscope::xplane {

// The stats that differ from event to event. Those with a slot go into EventIds, and the rest are dropped.
enum IdSlot : uint8_t { kCorrelation, kStepNumber, kRun, kProducerType, kProducer, kConsumerType, kConsumer, kIdSlots };
std::span<const chrome::HotArgument> varying_stats();
using EventIds = std::array<std::optional<int64_t>, kIdSlots>;

enum class LineRole : uint8_t { kThread, kStream, kOperations, kPrograms, kSteps, kDerived, kElsewhere };

struct Line {
  LineRole role = LineRole::kThread;
  std::optional<int64_t> device;
  StringId process{};
  StringId id{};
  StringId name{};
  std::array<std::optional<TrackId>, 6> tracks;  // By kind, once they are needed.
};

// What the events with one name and the same stats have in common.
struct EventType {
  StringId name{};
  SpanKind kind = SpanKind::kAnnotation;
  DetailsId details = kNoDetails;
  std::optional<gpu::Range> pytorch_range;
  std::optional<int64_t>
      cpu_device;  // Set for an HLO operation on a thread. It is work unless there are other devices.
};

class Capture {
 public:
  explicit Capture(const InputFile& file);

  // The plane's own stats. They must come before its events.
  void describe_plane(std::string_view plane, const Json& stats);
  Line line(std::string_view plane, std::string_view id, std::string_view name);
  EventType type_of(const Line& line, const EventText& event);
  void add(Line& line, const EventType& type, Interval time, const EventIds& ids);
  Profile finish() &&;

  gpu::Recording recording;
  Programs programs;

 private:
  struct ProgramRun {
    Interval time;
    EventIds ids;
  };
  struct CpuOperation {
    Interval time;
    int64_t run;
    StringId name;
    DetailsId details;
    uint32_t place;  // Into cpu_places_.
    SpanKind kind;
  };

  TrackId track_of(Line& line, TrackKind kind);
  EventType host_type_of(const EventText& event);
  void add_on_thread(Line& line, const EventType& type, Interval time, const EventIds& ids);
  void add_cpu_operations();
  void tie_to_run(SpanId work, int64_t run);
  void tie_tpu_operations();
  void move_steps_to_launches();

  StringPool& strings_ = recording.profile.strings;
  bool has_accelerator_ = false;
  bool has_host_steps_ = false;
  absl::flat_hash_map<int64_t, std::pair<Nanos, SpanId>> first_of_run_;  // On the host.
  absl::flat_hash_map<std::pair<int64_t, int64_t>, SpanId> producers_;
  std::map<int64_t, std::vector<ProgramRun>> program_runs_;  // By device.
  std::vector<SpanId> tpu_operations_;
  std::vector<std::pair<StringId, Interval>> device_steps_;
  std::deque<CpuOperation> cpu_operations_;
  std::map<std::pair<int64_t, StringId>, uint32_t> cpu_place_ids_;  // By device and thread.
  std::vector<Line> cpu_places_;
};

}  // namespace opscope::xplane
