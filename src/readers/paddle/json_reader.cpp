#include "readers/paddle/json_reader.h"

#include <algorithm>

#include "base/adaptive_sort.h"
#include "base/parallel.h"
#include "base/text.h"
#include "readers/chrome/dialect.h"
#include "readers/chrome/trace_head.h"
#include "readers/common/event_arguments.h"
#include "readers/common/repair_problems.h"
#include "readers/paddle/json_times.h"
#include "readers/paddle/recording.h"

namespace opscope::paddle {
namespace {

using chrome::Event;

constexpr Nanos kMicrosecond = 1000;

enum HotSlot : size_t {
  kStartTime,
  kCorrelation,
  kAddress,
  kIncrease,
  kAllocated,
  kReserved,
  kPeakAllocated,
  kPeakReserved,
};

// "12.345 us". A call that precedes the origin has wrapped around to some 1.8e16, which says nothing.
std::optional<int64_t> parse_start_time(std::string_view text) {
  if (!text.ends_with(" us")) return kUnknown;
  const std::optional<Nanos> time = parse_micros(text.substr(0, text.size() - 3));
  return time >= 0 && time <= kLongestDuration ? time : kUnknown;
}

std::optional<int64_t> accept_anything(std::string_view /*text*/) { return 0; }

constexpr std::array<chrome::HotArgument, 10> kHotArguments = {{
    {"start_time", kStartTime, parse_start_time},
    {"correlation id", kCorrelation},
    {"addr", kAddress, parse_address},
    {"increase_bytes", kIncrease},
    {"current_allocated", kAllocated},
    {"current_reserved", kReserved},
    {"peak_allocated", kPeakAllocated},
    {"peak_reserved", kPeakReserved},
    {"end_time", chrome::kDropped, accept_anything},
    {"memory bandwidth (GB/s)", chrome::kDropped, accept_anything},
}};

// "conv2d[12.345 us]" is "conv2d".
std::string_view without_duration(std::string_view name) {
  if (!name.ends_with(" us]") && !name.ends_with(" ms]")) return name;
  const size_t unit = name.size() - 4;
  size_t number = unit;
  while (number > 0 && (is_digit(name[number - 1]) || name[number - 1] == '.')) --number;
  return number > 0 && number < unit && name[number - 1] == '[' ? name.substr(0, number - 1) : name;
}

Header header_from(const Json& keys) {
  Header header{.version = keys["schemaVersion"].text, .span = keys["span_indx"].integer()};
  for (const Json& device : keys["deviceProperties"].items) {
    const std::string& major = device["computeMajor"].text;
    header.devices.push_back({device["id"].integer().value_or(std::ssize(header.devices)), device["name"].text,
                              major.empty() ? "" : major + "." + device["computeMinor"].text,
                              device["totalGlobalMem"].integer(), device["smCount"].integer()});
  }
  for (const Json& entry : keys["ExtraInfo"].items) header.extra[entry.key] = entry.text;
  return header;
}

// Holds the events back until their times are settled, which takes the whole file.
class PaddleDialect : public chrome::Dialect {
 public:
  explicit PaddleDialect(Profile& profile) : profile_(profile), recording_(profile) {}

  void read(const InputFile& file, const ReadOptions& options) {
    const Json keys = chrome::read_trace(file, options, *this, profile_, recording_.builder());
    parallel_for(lanes_.size(), [&](size_t index) {
      (lanes_[index].on_device ? settle_stream : settle_thread)(lanes_[index].times, origin_);
    });
    add_spans();
    add_memory();
    recording_.finish(header_from(keys), file);
  }

  chrome::Syntax syntax() const override { return {kHotArguments, without_duration}; }

  void on_span(const Event& event) override {
    const SpanKind kind = recording_.meaning(event.category, event.name).kind;
    Lane* const lane = lane_of(event, is_device_work(kind));
    if (lane == nullptr) return;
    RoughSpan span{event.time, event.duration, event.hot(kStartTime).value_or(kUnknown)};
    if (kind == SpanKind::kRuntime) {
      span.is_runtime_call = true;
      span.parent = lane->last_host_event;
    } else {
      lane->last_host_event = lane->times.size();
    }
    origin_ = refine_origin(origin_, span);
    lane->times.push_back(span);
    lane->labels.push_back({event.name, event.category, event.arguments, event.hot(kCorrelation).value_or(kUnknown)});
  }

  void on_instant(const Event& event) override {
    Lane* const lane = lane_of(event, false);
    if (lane == nullptr) return;
    if (!event.hot(kIncrease)) {
      recording_.builder().add_span({lane->track, event.name, SpanKind::kInstant, event.time});
      return;
    }
    const auto hot = [&](size_t slot) { return event.hot(slot).value_or(kUnknown); };
    // The event before it in the file is its owner, which a time in whole microseconds cannot tell.
    memory_[place_of(event)].push_back({.time = event.time,
                                        .bytes = hot(kIncrease),
                                        .address = hot(kAddress),
                                        .total_allocated = hot(kAllocated),
                                        .total_reserved = hot(kReserved),
                                        .thread = static_cast<TrackId>(lane - lanes_.data()),
                                        .owner = lane->last_host_event,
                                        .is_reservation = profile_.strings[event.category].starts_with("Reserved"),
                                        .peak_allocated = hot(kPeakAllocated),
                                        .peak_reserved = hot(kPeakReserved)});
  }

  // Flows only repeat the correlation ids.
  void on_flow(const Event& /*event*/) override {}

 private:
  struct Label {
    StringId name, category, arguments;
    int64_t correlation;
  };
  struct Lane {
    TrackId track = 0;
    bool on_device = false;
    uint32_t last_host_event = kNoParent;
    SpanId first_span = 0;
    std::vector<RoughSpan> times;
    std::vector<Label> labels;
  };

  // "4100(Python)" and "4100(C++)" are one thread.
  Lane* lane_of(const Event& event, bool on_device) {
    const auto known = lane_ids_.find({event.process, event.thread, on_device});
    if (known != lane_ids_.end()) return &lanes_[known->second];
    const std::string_view label = profile_.strings[event.thread];
    const std::optional<int64_t> process = parse_address(profile_.strings[event.process]);
    const std::optional<int64_t> thread = parse_address(label.substr(0, label.find('(')));
    if (!process || !thread) {
      profile_.warnings.report(kBadRecord, event.offset);
      return nullptr;
    }
    const TrackId track = on_device ? recording_.stream(*process, *thread) : recording_.thread(*process, *thread);
    const auto found = lanes_by_track_.try_emplace(track, lanes_.size());
    if (found.second) lanes_.push_back({.track = track, .on_device = on_device});
    return &lanes_[lane_ids_[{event.process, event.thread, on_device}] = found.first->second];
  }

  StringId place_of(const Event& event) {
    const auto found = places_.try_emplace(event.arguments);
    if (found.second) {
      const Json arguments = Json::parse(profile_.strings[event.arguments]).value_or(Json());
      found.first->second = profile_.strings.intern(arguments["place"].text);
    }
    return found.first->second;
  }

  void add_spans() {
    for (Lane& lane : lanes_) {
      for (size_t index = 0; index < lane.times.size(); ++index) {
        const Label& label = lane.labels[index];
        const SpanId span = recording_.add({lane.times[index].start, lane.times[index].duration, label.name,
                                            label.category, label.arguments, lane.track, label.correlation});
        if (index == 0) lane.first_span = span;
      }
      lane.labels = std::vector<Label>();
    }
  }

  // Until here `thread` is a lane and `owner` a position in it.
  void resolve_owner(MemoryEvent& event) const {
    const Lane& lane = lanes_[event.thread.value_or(0)];
    const uint32_t position = event.owner.value_or(kNoParent);
    event.thread = lane.track;
    event.owner.reset();
    if (position == kNoParent) return;
    const RoughSpan& owner = lane.times[position];
    if (event.time + kMicrosecond <= owner.start || event.time > owner.start + owner.duration + kMicrosecond) return;
    event.owner = lane.first_span + position;
    event.time = std::max(event.time, owner.start);
  }

  void add_memory() {
    for (auto& [place, events] : memory_) {
      for (MemoryEvent& event : events) resolve_owner(event);
      order_by_totals(events);
      Nanos time = kUnknown;
      for (MemoryEvent& event : events) {
        event.time = time = std::max(time, event.time);
        recording_.add(place, event);
      }
    }
    memory_.clear();
    lanes_.clear();
  }

  // Events of one microsecond are in no order, but each starts from the totals that the one before it left.
  static void order_by_totals(std::vector<MemoryEvent>& events) {
    constexpr ptrdiff_t kMostInOneMicrosecond = 64;
    adaptive_sort(events.begin(), events.end(),
                  [](const MemoryEvent& a, const MemoryEvent& b) { return a.time < b.time; });
    for (auto next = events.begin() + 1; next < events.end(); ++next) {
      const MemoryEvent& before = next[-1];
      const auto last = next + std::min(events.end() - next, kMostInOneMicrosecond);
      for (auto one = next; one != last && one->time / kMicrosecond == next->time / kMicrosecond; ++one) {
        const auto total = one->is_reservation ? &MemoryEvent::total_reserved : &MemoryEvent::total_allocated;
        if (static_cast<uint64_t>(before.*total) + one->bytes != static_cast<uint64_t>((*one).*total)) continue;
        std::rotate(next, one, one + 1);
        break;
      }
    }
  }

  Profile& profile_;
  Recording recording_;
  Nanos origin_ = -kLatestTime;
  std::vector<Lane> lanes_;
  absl::flat_hash_map<std::tuple<StringId, StringId, bool>, size_t> lane_ids_;
  absl::flat_hash_map<TrackId, size_t> lanes_by_track_;
  absl::flat_hash_map<StringId, StringId> places_;
  std::map<StringId, std::vector<MemoryEvent>> memory_;
};

}  // namespace

// A file that was saved again with its keys in another order still has Paddle's lanes.
bool is_json_trace(const Sample& sample) {
  const std::string_view text = trim(sample.text);
  const size_t events = text.find("\"traceEvents\"");
  if (!text.starts_with('{') || events == text.npos) return false;
  if (contains(text.substr(0, events), "\"span_indx\"")) return true;
  return (contains(text, "(C++)\"") || contains(text, "(Python)\"")) && contains(text, "\"start_time\"");
}

std::optional<Identity> identify_json_trace(const std::vector<InputFile>& files) {
  const std::optional<chrome::TraceHead> head = chrome::read_head(*files.front().open_text());
  unsigned repairs = 0;
  const std::optional<int64_t> span = head ? chrome::head_keys(*head, repairs)["span_indx"].integer() : std::nullopt;
  return span ? std::optional(identity_of(files.front(), span)) : std::nullopt;
}

void read_json_trace(const InputFile& file, const ReadOptions& options, Profile& profile) {
  PaddleDialect(profile).read(file, options);
}

}  // namespace opscope::paddle
